// Many rows of one code at once: a selection, and one decision for all of it.
import { toggleClass } from "./answer.js";
import { Filters, rowTable } from "./listing.js";
import { bdi, button, count, element, kbd, keyButton, newestOnly, setChildren, showNotice, title } from "./parts.js";
import { describeLeft, Step } from "./session.js";

const PAGE_SIZE = 50;

export class List {
  #page = { rows: [], found: 0 };
  #selected = new Set();
  #chosen = new Map();
  #offset = 0;
  #cursor = 0;
  #filters = new Filters(() => this.#goTo(0));
  #switch = element("nav", { id: "list-codes", ariaLabel: "Codes" });
  #count = element("span", { id: "found-count" });
  #saved = element("span", { id: "list-saved" });
  #table = element("table", { id: "rows" });
  #buttons;

  // `screen` is the workbench around it.
  constructor(session, screen, codes, code) {
    this.session = session;
    this.screen = screen;
    this.codes = codes;
    this.code = code;
    const press = (key) => this.actionFor(key)();
    this.#buttons = {
      all: keyButton("select-all", "Select all shown", "a", press),
      accept: keyButton("accept-selected", "Accept", "y", press),
      give: keyButton("give-selected", "", "g", press),
      uncodable: keyButton("uncodable-selected", "Cannot be coded", "u", press),
      undo: keyButton("undo-selected", "Undo", "z", press),
      earlier: keyButton("earlier", "Earlier", "arrowleft", press),
      later: keyButton("later", "Later", "arrowright", press),
    };
    const { all, accept, give, uncodable, undo, earlier, later } = this.#buttons;
    accept.className = "main";
    const hint = element("span", { className: "aside keys" },
      kbd("↑"), " ", kbd("↓"), " move, ", kbd("X"), " selects, ", kbd("Enter"), " opens, ",
      kbd("/"), " finds a class for the selection",
    );
    this.node = element("div", { id: "list" },
      codes.length > 1 && this.#switch,
      this.#filters.node,
      element("div", { className: "actions" }, all, accept, give, uncodable, undo),
      element("p", { className: "aside", role: "status" }, this.#count, " ", this.#saved),
      element("div", { className: "wide", tabIndex: 0, role: "group", ariaLabel: "Rows" }, this.#table),
      element("div", { className: "actions" }, earlier, later, hint),
    );
  }

  start() {
    return this.session.run(() => this.#load());
  }

  #load = newestOnly(
    () => {
      const query = { ...this.#filters.values, offset: this.#offset, limit: PAGE_SIZE };
      return this.session.queues.rows(this.code, query);
    },
    (page) => this.#show(page),
    (error) => this.session.onError(error),
  );

  #show(page) {
    if (!this.node.isConnected) return; // The reviewer has gone on to a record.
    if (!page.rows.length && this.#offset) return this.#goTo(0);
    this.#page = page;
    this.screen.showProgress([{ name: this.code, progress: page.progress }]);
    this.screen.showCodeList(this.code);
    this.#filters.offer(page.progress);
    // Only rows that are in view can be selected.
    this.#selected.clear();
    this.#chosen.clear();
    this.#moveCursor(0);
  }

  #goTo(offset) {
    if (offset < 0 || (offset && offset >= this.#page.found)) return;
    this.#offset = offset;
    this.#cursor = 0;
    showNotice("");
    this.#load();
  }

  #switchTo(code) {
    if (this.session.isBusy) return;
    this.code = code;
    this.#offset = 0;
    this.#saved.textContent = "";
    this.#filters.forgetCode();
    this.screen.setMode("list");
  }

  #moveCursor(by) {
    this.#cursor = Math.max(0, Math.min(this.#cursor + by, this.#page.rows.length - 1));
    this.#draw();
    if (by) this.#table.querySelector(".current")?.scrollIntoView({ block: "nearest" });
  }

  #toggle(row) {
    if (row && !this.#selected.delete(row)) this.#selected.add(row);
    this.#draw();
  }

  #toggleAll() {
    const { rows } = this.#page;
    this.#selected = new Set(this.#selected.size < rows.length ? rows : []);
    this.#draw();
  }

  #open(row) {
    if (row) this.screen.setMode("review", this.session.queues.addressOf(row));
  }

  #draw() {
    const { rows, found } = this.#page;
    const codeButton = (code) =>
      button({ ariaPressed: code === this.code, onclick: () => this.#switchTo(code) }, bdi(code));
    setChildren(this.#switch, this.codes.map(codeButton));
    setChildren(this.#table, rowTable(this.#page, {
      cursor: this.#cursor,
      selected: this.#selected,
      toggle: (row) => this.#toggle(row),
      open: (row) => this.#open(row),
    }));
    const range = found > PAGE_SIZE ? `${count(this.#offset + 1)} to ${count(this.#offset + rows.length)} of ` : "";
    this.#count.textContent = `${range}${count(found, "row")}, ${count(this.#selected.size)} selected.`;

    const { accept, give, uncodable, undo, earlier, later } = this.#buttons;
    accept.disabled = !this.#selected.size;
    uncodable.disabled = !this.#selected.size;
    give.hidden = !this.#chosen.size;
    setChildren(give.firstChild, "Give them", [...this.#chosen.values()].flatMap((label) => [" ", title(label)]));
    undo.disabled = !this.session.canUndo;
    earlier.disabled = !this.#offset;
    later.disabled = this.#offset + PAGE_SIZE >= found;
  }

  // With a selection, the class is offered for it. Without one, it becomes the filter.
  choose(label) {
    if (this.#selected.size) {
      toggleClass(this.#chosen, label, this.#page.multiLabel);
      this.#draw();
    } else {
      this.#filters.setClass(label.id);
    }
    return true;
  }

  async #decide(action, labelsOf) {
    const selected = [...this.#selected];
    const usable = selected.filter((row) => action === "uncodable" || labelsOf(row).length);
    const without = selected.length - usable.length;
    const passedOver = without ? ` Left ${count(without, "row")} with no class to accept.` : "";
    this.#saved.textContent = usable.length ? "" : passedOver;
    if (!usable.length) return;
    const rows = usable.map((row) => ({ key: row.key, seen: row.seen, labels: labelsOf(row) }));
    const step = new Step(this.session.queues.addressOf(usable[0]));
    try {
      const { saved, left } = await this.session.decide(step, this.code, { rows, action });
      this.#saved.textContent = `Saved ${count(saved, "row")}.${describeLeft(left)}${passedOver}`;
    } catch (error) {
      if (error.status === 409) await this.#load();
      throw new Error(`Not saved. ${error.message}`);
    }
    await this.#load();
  }

  async #undo() {
    if (!this.session.canUndo) return;
    this.#saved.textContent = (await this.session.undo()).message;
    await this.#load();
  }

  actionFor(key) {
    const decide = (action, labelsOf) => () => this.session.run(() => this.#decide(action, labelsOf));
    const down = () => this.#moveCursor(1);
    const up = () => this.#moveCursor(-1);
    const toggle = () => this.#toggle(this.#page.rows[this.#cursor]);
    return {
      arrowdown: down,
      j: down,
      arrowup: up,
      k: up,
      x: toggle,
      " ": toggle,
      arrowleft: () => this.#goTo(this.#offset - PAGE_SIZE),
      arrowright: () => this.#goTo(this.#offset + PAGE_SIZE),
      enter: () => this.#open(this.#page.rows[this.#cursor]),
      f: () => this.#filters.focus(),
      a: () => this.#toggleAll(),
      y: decide("label", (row) => row.labels.map(({ id }) => id)),
      g: decide("label", () => [...this.#chosen.keys()]),
      u: decide("uncodable", () => []),
      z: () => this.session.run(() => this.#undo()),
    }[key];
  }
}
