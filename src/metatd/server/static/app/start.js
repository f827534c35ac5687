// Adding a code: the first one, which starts the project, or another.
import { aside, setChildren } from "../parts.js";
import { Addition, unknownCodes } from "./adding.js";
import { addressParts, goInsteadTo } from "./addresses.js";
import { batchFields, choosableNames, codeColumns } from "./batch-form.js";
import { CodeListPicker } from "./code-list.js";
import { DropZone } from "./files.js";
import { checkbox, columnChips, field, form, radioCards, submitButton, textInput } from "./forms.js";
import { isUnfinished } from "./jobs.js";
import { DEFAULT_PRECISION, START_STEPS } from "./precision.js";
import { session } from "./session.js";
import { SpreadsheetPicker, firstRows } from "./spreadsheet.js";
import { steps } from "./steps.js";
import { actionButton, actions, box, card, disclosure, pageHead, paragraph } from "./widgets.js";
import { batchCount, freeName } from "./wording.js";

const [LIST_STEP, ROWS_STEP, CODING_STEP] = [0, 1, 2];
const NEW_LIST = ""; // A preview's name for the list that has just been uploaded.
const SAYS_NOTHING = /^(label|name|title|class)s?$/i; // A heading that would make a poor name for a code.

export function codeNameField(suggestion) {
  const plain = suggestion
    .replace(/[^\p{L}\p{N}]+/gu, "_")
    .replace(/^_|_$/g, "")
    .slice(0, 30);
  const input = textInput(freeName(plain || "code", session.status.taxonomies), { maxLength: 40 });
  const hint = "Such as “industry”. The new columns of your spreadsheet start with it.";
  return { node: field("Short name for this code", input, hint), value: () => input.value.trim() };
}

function moreOptions(columnNames, columns) {
  const several = checkbox("A row can have several codes from this list");
  several.input.onchange = () => columns.allowSeveral(several.input.checked);
  const best = checkbox("Be as accurate as this computer can");
  const cost = aside(
    "It downloads a language model of up to 500 MB. Each training can then take 40 minutes, and coding is slower. " +
      "Your texts stay on this computer.",
  );
  const fields = columnChips("Other columns that hint at the code", columnNames, [], "Such as a region or a sector.");
  const index = new DropZone("a coding index", "Wordings, each with its code.", { isSmall: true });
  const rules = new DropZone("a file of rules", "Columns “pattern” and “label”.", { isSmall: true });
  return {
    node: disclosure("More options", best.node, cost, several.node, fields.node, index.node, rules.node),
    body: () => ({
      best: best.input.checked,
      multi_label: several.input.checked,
      field: fields.values(),
      index: index.id,
      rules: rules.id,
    }),
  };
}

function batchesHaving(columns) {
  return session.status.batches.filter((batch) => columns.every((name) => batch.columns.includes(name)));
}

function coverage(text) {
  const { batches } = session.status;
  const lacking = batches.length - batchesHaving(text).length;
  return lacking > 0 ? `${batchCount(lacking)} without those columns will not get this code.` : "";
}

class NewCode {
  #codeList = null;
  #addition = new Addition();
  #sheetForm = box("stack");
  #spreadsheet = new SpreadsheetPicker(
    (sheet) => this.#showSheet(sheet),
    () => this.#codeList,
  );
  #steps = steps(START_STEPS, [this.#listCard(), this.#rowsCard(), this.#addition.node]);
  node = this.#steps.node;

  #listCard() {
    const picker = new CodeListPicker((codeList) => this.#takeList(codeList));
    return card(
      "Which code list do you use?",
      paragraph("It has all the codes to choose from, with their names. Your own rows come next."),
      picker.node,
    );
  }

  #rowsCard() {
    const fromFile = box("stack", this.#spreadsheet.node, this.#sheetForm);
    this.#showSheet(null);
    if (session.status.batches.length === 0) {
      const advice = "If some rows have a code already, leave them in. The more there are, the more is automatic.";
      return card("What is there to code?", paragraph(advice), fromFile);
    }
    const names = new Set(session.status.batches.flatMap((batch) => batch.columns));
    const fromProject = this.#form(
      [...names].map((name) => ({ name })),
      { text: [], label: [] },
      null,
    );
    const options = [
      { value: fromProject, content: "The batches that are here already" },
      { value: fromFile, content: "A new spreadsheet, and any batch that has the same text columns" },
    ];
    const source = radioCards("Give this code to", options, fromProject);
    source.node.onchange = () => options.forEach(({ value }) => (value.hidden = value !== source.value()));
    fromFile.hidden = true;
    return card("What is there to code?", source.node, fromProject, fromFile);
  }

  #backButton() {
    return actionButton("Back", () => this.#steps.show(LIST_STEP));
  }

  async #takeList(codeList) {
    const isNew = JSON.stringify(codeList) !== JSON.stringify(this.#codeList);
    this.#codeList = codeList;
    if (isNew) await this.#spreadsheet.read();
    this.#steps.show(ROWS_STEP);
  }

  #showSheet(sheet) {
    if (!sheet) return setChildren(this.#sheetForm, actions(this.#backButton()));
    const guess = { text: sheet.guess.text, label: [sheet.guess.labels[NEW_LIST]].filter(Boolean) };
    setChildren(this.#sheetForm, this.#form(sheet.columns, guess, sheet));
  }

  // With no sheet, the columns are those of the project's batches.
  #form(allColumns, guess, sheet) {
    const columns = codeColumns(allColumns, NEW_LIST, guess);
    const name = codeNameField(guess.label.find((column) => !SAYS_NOTHING.test(column)) ?? "");
    const batch = sheet && batchFields(sheet);
    const more = moreOptions(choosableNames(allColumns), columns);
    const unknown = unknownCodes();
    const preview = box("");
    const covered = aside();

    const submit = () => {
      const chosen = columns.checked();
      if (!sheet && batchesHaving(chosen.text).length === 0) throw new Error("No batch has all those text columns.");
      const unknown_labels = unknown.policy();
      const batchBody = batch && { ...batch.body({ [name.value()]: chosen }), unknown_labels };
      return this.#add({ name: name.value(), ...chosen, ...more.body(), unknown_labels, batch: batchBody }, unknown);
    };
    function showChoices() {
      const { text, label } = columns.values();
      covered.textContent = coverage(text);
      if (sheet)
        setChildren(
          preview,
          firstRows(sheet, [
            ["text", text],
            ["code", label],
            ["id", batch.idColumns()],
          ]),
        );
    }
    const parts = [preview, columns.node, covered, name.node, batch?.node, more.node, unknown.node];
    const node = form(submit, parts, [submitButton("Start coding"), this.#backButton()]);
    node.onchange = showChoices;
    showChoices();
    return node;
  }

  async #add(choices, unknown) {
    const body = { ...choices, ...this.#codeList, precision: DEFAULT_PRECISION };
    try {
      await this.#addition.run("taxonomies", body, unknown, () => this.#steps.show(CODING_STEP));
    } catch (error) {
      this.#steps.show(ROWS_STEP);
      throw error;
    }
    if (this.node.isConnected) goInsteadTo("precision", body.name);
  }
}

// The page was loaded again while the first code was being added, or afterwards.
async function resume(screen, job) {
  if (!job) return goInsteadTo("");
  const addition = new Addition();
  screen.append(pageHead("Code a spreadsheet"), addition.node);
  await addition.follow(job);
  if (screen.isConnected) goInsteadTo("precision", session.status.taxonomies.at(-1).name);
}

export function showStart(screen) {
  screen.classList.add("narrow");
  const job = session.status.jobs.find((each) => each.kind === "add-taxonomy" && isUnfinished(each));
  if (addressParts()[0] === "start" && (job || session.status.taxonomies.length)) return resume(screen, job);
  const head = session.status.taxonomies.length
    ? pageHead("Add a code list", "Give each record a code from another list, such as its occupation beside its industry.")
    : pageHead("Code a spreadsheet", "metatd codes the rows that it is sure of, and helps you with the rest.");
  screen.append(head, new NewCode().node);
}
