// Many rows at once: filters, a selection, and one decision for all of it.
import { byId, count, element, fill, newestOnly, percent, showNotice, title } from "./parts.js";

const PAGE_SIZE = 50;
const FILTERS = ["text", "status", "class", "source"];
const words = (name) => name.replace("_", " ");

export class List {
  #rows = [];
  #selected = new Set();
  #chosen = new Map();
  #offset = 0;
  #total = 0;
  #cursor = 0;

  constructor(team, multiLabel, openRow) {
    Object.assign(this, { team, multiLabel, openRow });
    const keysByButton = {
      "select-all": "a", "accept-selected": "y", "give-selected": "g", "uncodable-selected": "u",
      "undo-selected": "z", earlier: "arrowleft", later: "arrowright",
    };
    for (const [id, key] of Object.entries(keysByButton)) byId(id).onclick = this.action(key);
    byId("filters").oninput = (event) => event.target.id !== "filter-class" && this.#goToOffset(0);
    byId("filter-class").onchange = () => this.#goToOffset(0);
    byId("filters").onsubmit = (event) => {
      event.preventDefault();
      document.activeElement.blur();
    };
  }

  start = newestOnly(
    () => {
      const filters = Object.fromEntries(FILTERS.map((name) => [name, byId(`filter-${name}`).value.trim()]));
      return this.team.get("queue/rows", { ...filters, offset: this.#offset, limit: PAGE_SIZE });
    },
    ({ progress, found, rows }) => {
      if (!rows.length && this.#offset) return this.#goToOffset(0);
      this.team.show(progress);
      for (const [name, choices] of [["status", Object.keys(progress.counts)], ["source", progress.sources]]) {
        const option = (value) => element("option", { value }, words(value) || "any");
        if (!byId(`filter-${name}`).length) fill(`filter-${name}`, ["", ...choices].map(option));
      }
      // Only rows that are in view can be selected.
      this.#selected.clear();
      this.#chosen.clear();
      this.#rows = rows;
      this.#total = found;
      this.columns = progress.columns;
      this.#cursor = Math.max(0, Math.min(this.#cursor, rows.length - 1));
      this.#draw();
    },
  );

  #goToOffset(offset) {
    if (offset < 0 || (offset && offset >= this.#total)) return;
    this.#offset = offset;
    this.#cursor = 0;
    showNotice("");
    this.start();
  }

  #toggle(row) {
    if (row && !this.#selected.delete(row)) this.#selected.add(row);
    this.#draw();
  }

  #draw() {
    const hasIds = this.#rows.some((row) => row.id);
    const headings = ["Select", "Row", ...(hasIds ? ["Id"] : []), ...this.columns, "Class", "Score", "Status", "Source"];
    const line = (row, position) => element("tr", { className: position === this.#cursor ? "current" : "" }, [
      element("input", { type: "checkbox", ariaLabel: `Select row ${row.row}`, checked: this.#selected.has(row), onchange: () => this.#toggle(row) }),
      element("button", { type: "button", onclick: () => this.openRow(row.key) }, row.repeats > 1 ? `${row.row} (× ${row.repeats})` : String(row.row)),
      ...(hasIds ? [row.id] : []),
      ...row.cells.map((cell) => element("bdi", {}, cell)),
      row.labels.map((label) => element("div", {}, title(label))),
      row.score === null ? "" : percent(row.score),
      row.source === "person" && !row.labels.length ? "uncodable" : words(row.status),
      element("bdi", {}, row.decided_by || row.source),
    ].map((cell) => element("td", {}, cell)));
    fill("rows",
      element("thead", {}, element("tr", {}, headings.map((heading) => element("th", { scope: "col" }, heading)))),
      element("tbody", {}, this.#rows.map(line)),
    );
    const shown = this.#total > PAGE_SIZE ? `${count(this.#offset + 1)} to ${count(this.#offset + this.#rows.length)} of ` : "";
    byId("found-count").textContent = `${shown}${count(this.#total, "row")}, ${count(this.#selected.size)} selected.`;
    byId("accept-selected").disabled = !this.#selected.size;
    byId("uncodable-selected").disabled = !this.#selected.size;
    byId("give-selected").hidden = !this.#chosen.size;
    fill("give-selected", "Give them ", [...this.#chosen.values()].flatMap((label) => [title(label), " "]), element("kbd", {}, "G"));
    byId("undo-selected").disabled = !this.team.canUndo;
    byId("earlier").disabled = !this.#offset;
    byId("later").disabled = this.#offset + PAGE_SIZE >= this.#total;
  }

  // With a selection, the class is offered for it. Without one, it becomes the filter.
  choose(label) {
    if (this.#selected.size) {
      if (!this.multiLabel) this.#chosen.clear();
      if (!this.#chosen.delete(label.id)) this.#chosen.set(label.id, label);
      this.#draw();
    } else {
      byId("filter-class").value = label.id;
      this.#goToOffset(0);
    }
    return true;
  }

  #decide = (action, labelsOf) => this.team.step(async () => {
    const rows = [...this.#selected].map((row) => ({ key: row.key, seen: row.seen, labels: labelsOf(row) }));
    const usable = rows.filter(({ labels }) => action === "uncodable" || labels.length);
    if (!usable.length) return;
    const without = usable.length < rows.length ? ` Left ${count(rows.length - usable.length, "row")} with no class to accept.` : "";
    try {
      byId("list-saved").textContent = (await this.team.decide({ rows: usable, action })) + without;
    } catch (error) {
      if (error.status !== 409) throw error;
      await this.start();
      throw new Error(`Not saved. ${error.message}`);
    }
    await this.start();
  });

  action(key) {
    const move = (by) => () => {
      this.#cursor = Math.max(0, Math.min(this.#cursor + by, this.#rows.length - 1));
      this.#draw();
      byId("rows").querySelector(".current")?.scrollIntoView({ block: "nearest" });
    };
    const toggle = () => this.#toggle(this.#rows[this.#cursor]);
    return {
      arrowdown: move(1), j: move(1), arrowup: move(-1), k: move(-1), x: toggle, " ": toggle,
      arrowleft: () => this.#goToOffset(this.#offset - PAGE_SIZE),
      arrowright: () => this.#goToOffset(this.#offset + PAGE_SIZE),
      enter: () => this.#rows.length && this.openRow(this.#rows[this.#cursor].key),
      f: () => byId("filter-text").select(),
      a: () => {
        this.#selected = new Set(this.#selected.size < this.#rows.length ? this.#rows : []);
        this.#draw();
      },
      y: () => this.#decide("label", (row) => row.labels.map(({ id }) => id)),
      g: () => this.#decide("label", () => [...this.#chosen.keys()]),
      u: () => this.#decide("uncodable", () => []),
      z: () => this.team.step(async () => {
        if (!this.team.canUndo) return;
        byId("list-saved").textContent = `Took back ${count((await this.team.undo()).length, "row")}.`;
        await this.start();
      }),
    }[key];
  }
}
