// Draws the record on screen, its codes and the buttons, or the end of the queue. review.js says what they do.
import { historyLink } from "./addresses.js";
import { blindNote, codePanel, copyList, pastDecisions } from "./panels.js";
import { aside, bdi, button, count, element, kbd, keyButton, listOf, setChildren } from "./parts.js";
import { suggestionItem } from "./suggestions.js";

const ROOM_FOR_SUGGESTIONS = 120; // In pixels.
const CHOOSE_FIRST = "Choose a class first.";

export class RecordView {
  #place = element("span", { id: "place", ariaLive: "polite" });
  #codeKeys = element("span", { className: "aside keys" }, kbd("↑"), " ", kbd("↓"), " go to another code");
  #link = element("span", { className: "aside" });
  #texts = element("div", { id: "row-text", tabIndex: 0, role: "group", ariaLabel: "The row" });
  #otherCells = element("dl", { id: "other-cells", tabIndex: 0, ariaLabel: "The row's other columns" });
  #codes = element("div", { id: "codes" });
  #kind = element("p", { id: "kind" });
  #history = element("div", { id: "history" });
  #copies = element("div", { id: "copies" });
  #commentField = element("span", { className: "comment" });
  #saved = element("p", { id: "saved", className: "aside", role: "status" });
  #offersTitle = element("span");
  #offerKeys = element("span", { className: "aside keys" });
  #offers = element("ol", { id: "offers", ariaLabel: "Suggestions" });
  #columnOf = new Map(); // From each node of #texts to the name of its column.
  #buttons;

  // `on` has the functions `press`, which takes a key, `choose`, `activate` and `comment`.
  constructor(batch, on) {
    this.batch = batch;
    this.on = on;
    this.#buttons = {
      accept: keyButton("accept", "Accept", "enter", on.press),
      confirm: keyButton("confirm", "It is right", "y", on.press),
      uncodable: keyButton("uncodable", "Cannot be coded", "u", on.press),
      skip: keyButton("skip", "Skip", "s", on.press),
      back: keyButton("back", "Back", "arrowleft", on.press),
      undo: keyButton("undo", "Undo", "z", on.press),
    };
    this.#buttons.accept.className = "main";
    this.comment = element("input", {
      id: "comment",
      maxLength: 2000,
      ariaLabel: "Comment",
      placeholder: "Comment",
      autocomplete: "off",
      oninput: () => on.comment(this.comment.value),
    });
    this.#commentField.append(this.comment, kbd("C"));
    this.node = element("div", { id: "review" },
      element("h2", {}, this.#place, this.#codeKeys, this.#link),
      this.#texts, this.#otherCells, this.#codes, this.#kind, this.#history, this.#copies,
      element("div", { className: "actions" }, Object.values(this.#buttons), this.#commentField),
      this.#saved,
    );
    this.suggestions = element("section", { id: "suggestions", ariaLabel: "Suggested classes" },
      element("h2", {}, this.#offersTitle, this.#offerKeys),
      this.#offers,
    );
  }

  say(message) {
    this.#saved.textContent = message;
  }

  askForClass() {
    this.say(CHOOSE_FIRST);
  }

  add(message) {
    if (message) this.say(`${this.#saved.textContent} ${message}`.trim());
  }

  // On a small screen, the reviewer must see what they are to decide next, wherever they had scrolled to.
  reveal() {
    const isAbove = this.#place.getBoundingClientRect().top < 0;
    const isBelow = this.#offers.getBoundingClientRect().top > innerHeight - ROOM_FOR_SUGGESTIONS;
    if (isAbove || isBelow) this.#place.scrollIntoView();
  }

  showRecord(record, answers) {
    const id = record.id && String(record.id) !== String(record.row) ? `, id ${record.id}` : "";
    this.#place.textContent = `Row ${record.row}${id}${answers.length === 1 ? stateInHeading(answers[0].row) : ""}`;
    // The history would give away the answers that a blind coder must not see.
    const hasHistory = this.batch && !answers.some(({ row }) => row.blind);
    setChildren(this.#link, hasHistory && element("a", { href: historyLink(this.batch, record) }, "History"));
    this.#showCells(record.cells, new Set(answers.flatMap(({ columns }) => columns)));
  }

  #showCells(cells, textColumns) {
    const texts = cells.filter(({ column, value }) => textColumns.has(column) && value);
    this.#columnOf = new Map(texts.map((cell) => [textCell(cell, cells.length > 1), cell.column]));
    setChildren(this.#texts, [...this.#columnOf.keys()], !texts.length && aside("This row has no text."));
    const others = this.batch ? cells.filter((cell) => !texts.includes(cell)) : [];
    setChildren(this.#otherCells, others.map(compactCell));
    this.#otherCells.hidden = !others.length;
    this.#texts.scrollTop = 0;
  }

  showEnd(codes, notReady, disputes) {
    const remaining = codes.map((code) => describeRemaining(code, disputes, codes.length > 1)).filter(Boolean);
    if (notReady.length && !disputes) remaining.push(`The rows for ${listOf(notReady)} are not ready yet.`);
    const finished = disputes ? "No disputes" : "All done";
    this.#place.textContent = remaining.length ? "Nothing for you just now" : finished;
    const lookAgain = button({ onclick: () => this.on.press(disputes ? "d" : "r") }, "Look again");
    const overview = this.batch && element("a", { href: "#/" }, "Back to the overview");
    const isFinished = !remaining.length && !disputes;
    const next = this.batch ? "Every row of this batch is settled." : "Download the finished file, or run metatd merge.";
    setChildren(this.#texts,
      remaining.map((sentence) => element("p", { className: "remaining" }, sentence)),
      isFinished && element("p", { className: "remaining" }, next),
      element("div", { className: "actions" }, remaining.length > 0 && lookAgain, overview),
    );
    setChildren(this.#link);
    this.#otherCells.hidden = true;
  }

  // With no `active` answer, the queue is at its end.
  draw({ answers, active, following, canGoBack, canUndo }) {
    if (this.#saved.textContent === CHOOSE_FIRST) this.say("");
    const hasSeveral = answers.length > 1;
    const panels = answers.map((answer) => codePanel(answer, answer === active, hasSeveral, this.on));
    setChildren(this.#codes, panels);
    this.#codeKeys.hidden = !hasSeveral;
    setChildren(this.#kind, active && blindNote(active.row));
    setChildren(this.#history, active && pastDecisions(active.row));
    setChildren(this.#copies, active && copyList(active));
    this.#markTexts(answers, active);
    this.#drawButtons(answers, active, following);
    this.#buttons.back.disabled = !canGoBack;
    this.#buttons.undo.disabled = !canUndo;
    this.#commentField.hidden = !active;
    if (this.comment.value !== active?.comment) this.comment.value = active?.comment ?? "";
    this.suggestions.classList.toggle("unused", !active);
    if (active) this.#drawSuggestions(active, hasSeveral);
  }

  // Where the codes read different columns, those of the active one stand out.
  #markTexts(answers, active) {
    const differ = new Set(answers.map(({ columns }) => JSON.stringify(columns))).size > 1;
    for (const [node, column] of this.#columnOf) {
      node.classList.toggle("active", differ && active.columns.includes(column));
    }
  }

  #drawButtons(answers, active, following) {
    const { accept, confirm, uncodable, skip } = this.#buttons;
    for (const node of [accept, confirm, uncodable, skip]) node.hidden = !active;
    if (!active) return;
    accept.firstChild.textContent = acceptLabel(answers, active, following);
    accept.disabled = active.needsAction && !active.hasChoice;
    confirm.hidden = active.needsAction || active.action !== null || !active.chosen.size || isByPerson(active.row);
    skip.hidden = !active.isOpen && !active.needsAction;
  }

  #drawSuggestions(active, hasSeveral) {
    const heading = active.row.blind === "check" ? "Possible classes" : "Suggestions";
    setChildren(this.#offersTitle, heading, hasSeveral && [" for ", bdi(active.name)]);
    const items = active.row.suggestions.map((item, rank) => suggestionItem(item, rank, active, this.on.choose));
    const none = element("li", { className: "aside" }, "There are none for this text. Search the code list.");
    const what = active.multiLabel ? "add or remove a class" : "choose";
    setChildren(this.#offerKeys, items.length > 0 && [`Press a number to ${what}, then `, kbd("Enter")]);
    setChildren(this.#offers, items.length ? items : none);
  }
}

const isByPerson = (row) => row.source === "person";

function stateInHeading(row) {
  if (isByPerson(row)) return " (decided)";
  return row.status === "disputed" ? " (disputed)" : "";
}

function textCell({ column, value }, isNamed) {
  const name = isNamed && element("div", { className: "aside" }, bdi(column));
  return element("div", { className: "text" }, name, element("p", { dir: "auto" }, value));
}

function compactCell({ column, value }) {
  return element("div", {}, element("dt", {}, bdi(column)), element("dd", {}, bdi(value || "–")));
}

// Says what Enter will do.
function acceptLabel(answers, active, following) {
  if (following) return active.needsAction ? `Accept, then ${following.name}` : `On to ${following.name}`;
  if (active.needsAction) return answers.length > 1 ? "Accept and save" : "Accept";
  return answers.some(({ isUnsaved }) => isUnsaved) ? "Save" : "Next row";
}

// Such as "Still to settle: 2 rows in other hands and 1 row disputed."
function describeRemaining({ name, progress: { counts } }, disputes, isNamed) {
  const states = disputes
    ? { disputed: "disputed, in other hands" }
    : { open: "in other hands", half_done: "waiting for a second coder", disputed: "disputed" };
  const parts = Object.entries(states)
    .filter(([state]) => counts[state] > 0)
    .map(([state, words]) => `${count(counts[state], "row")} ${words}`);
  return parts.length > 0 && `Still to settle${isNamed ? ` for ${name}` : ""}: ${listOf(parts)}.`;
}
