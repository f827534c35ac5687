// One row at a time. A row moves on only once the service has its decision on disk.
import { aside, breadcrumbs, byId, count, element, fill, score, title } from "./parts.js";

const BLIND = {
  check: "A check of the machine: its answer is hidden",
  double: "Coded twice: the other coder's answer is hidden",
};

export class Review {
  #visited = [];
  #chosen = new Map();
  #row = null;
  #leftOut = new Set();  // Copies stay unticked when their row is shown again.
  disputes = false;

  constructor(team, multiLabel) {
    Object.assign(this, { team, multiLabel });
    for (const name of ["accept", "uncodable", "skip", "back", "undo"]) byId(name).onclick = this[name];
  }

  #show({ progress, current: row }) {
    this.team.show(progress);
    this.#row = row;
    const initialLabels = row && row.status !== "disputed" ? row.labels : [];
    this.#chosen = new Map(initialLabels.map((label) => [label.id, label]));
    byId("comment").value = "";
    byId("deciding").hidden = !row;
    byId("kind").textContent = BLIND[row?.blind] ?? "";
    if (!row) return this.#showEnd(progress);
    this.#showRow(row, progress.columns);
    this.#showHistory(row);
    this.#showCopies(row);
    this.#draw();
  }

  #showRow(row, columns) {
    let state = "";
    if (row.source === "person") state = " (decided)";
    else if (row.status === "disputed") state = " (disputed)";
    const repeats = row.repeats > 1 ? `, and ${count(row.repeats - 1, "identical row")}` : "";
    byId("place").textContent = `Row ${row.row}${row.id ? `, id ${row.id}` : ""}${repeats}${state}`;
    fill("row-text", row.cells.flatMap((cell, column) => cell && [
      row.cells.length > 1 && element("div", { className: "aside" }, columns[column]),
      element("p", { dir: "auto" }, cell),
    ]));
  }

  #showHistory(row) {
    const labels = (classes) => classes.length ? classes.flatMap((label) => [title(label), " "]) : ["uncodable "];
    fill("history",
      row.given.length > 0 && element("p", {}, "Coded as ", labels(row.given)),
      row.history.map((entry) => element("p", {},
        element("bdi", {}, entry.reviewer || "Someone"), entry.action === "skip" ? " skipped it " : [": ", ...labels(entry.labels)],
        entry.comment && element("q", { dir: "auto" }, entry.comment),
      )),
    );
  }

  #showCopies(row) {
    const heading = row.copies.length > 0 && aside("Decided with it (", element("kbd", {}, "N"), " leaves them out):");
    fill("copies", heading, row.copies.map((copy) =>
      element("label", {}, element("input", { type: "checkbox", checked: !this.#leftOut.has(`${row.key} ${copy.text}`) }), " ",
        copy.identical ? count(copy.count, "identical row") : [element("bdi", {}, copy.text), copy.count > 1 && ` × ${copy.count}`],
        element("span", { className: "aside" },
          copy.ids.length > 0 && [" (id ", element("bdi", {}, copy.ids.join(", ")), copy.rows.length > copy.ids.length ? ", …)" : ")"],
          copy.labels.flatMap((label) => [" ", title(label)]),
        )),
    ));
  }

  #showEnd({ counts }) {
    const waiting = this.disputes ? counts.disputed : counts.open + counts.half_done + counts.disputed;
    const finished = this.disputes ? "No disputes" : "All done";
    byId("place").textContent = waiting ? "Nothing for you just now" : finished;
    const rest = waiting === 1 ? "1 row is" : `${count(waiting)} rows are`;
    fill("row-text", aside(waiting ? `${rest} in other hands, waiting for a second coder, or disputed. R looks again.` : "Download the finished file, or run metatd merge."));
    fill("history");
    fill("copies");
    this.#draw();
  }

  #suggestion(suggestion, rank) {
    const key = element("kbd", {}, rank < 9 ? String(rank + 1) : "·");
    const onclick = () => this.choose(suggestion);
    const ariaPressed = this.#chosen.has(suggestion.id);
    const marks = suggestion.words.flatMap((word) => [" ", element("mark", {}, element("bdi", {}, word))]);
    const similar = suggestion.similar.flatMap(({ text, origin }, n) => [n ? "; " : "Like ", element("q", { dir: "auto" }, text), ` (${origin})`]);
    return element("li", {},
      element("button", { type: "button", className: "line", ariaPressed, onclick }, key, title(suggestion), suggestion.score !== null && element("span", { className: "aside" }, score(suggestion.score))),
      (marks.length > 0 || suggestion.path.length > 0) && aside(marks.length > 0 && ["Matches", ...marks, suggestion.path.length > 0 && " · "], breadcrumbs(suggestion.path.slice(-3))),
      similar.length > 0 && aside(similar),
      suggestion.notes.length > 0 && aside(element("bdi", {}, suggestion.notes.join("; "))),
    );
  }

  #draw() {
    fill("offers", (this.#row?.suggestions ?? []).map((suggestion, rank) => this.#suggestion(suggestion, rank)));
    const chip = (label) => element("button", { type: "button", onclick: () => this.choose(label) }, title(label));
    fill("chosen", [...this.#chosen.values()].map(chip), !this.#chosen.size && aside("Choose a class by its number, or search for one."));
    byId("accept").disabled = !this.#chosen.size;
    byId("skip").disabled = !this.#row;
    byId("uncodable").disabled = !this.#row;
    byId("back").disabled = !this.#visited.length;
    byId("undo").disabled = !this.team.canUndo;
  }

  choose(label) {
    if (!label || !this.#row || this.team.busy) return false;
    if (!this.multiLabel) this.#chosen.clear();
    if (!this.#chosen.delete(label.id)) this.#chosen.set(label.id, label);
    this.#draw();
    return true;
  }

  #load = async (key) => this.#show(await this.team.get(`queue/rows/${key}`));
  #next = async () => this.#show(await this.team.post("queue/next", { disputes: this.disputes }));

  #decide = (action) => this.team.step(async () => {
    const row = this.#row;
    if (!row || (action === "label" && !this.#chosen.size)) return;
    const ticked = [...byId("copies").querySelectorAll("input")].map((box) => box.checked);
    const rows = [{ key: row.key, seen: row.seen }];
    row.copies.forEach((copy, n) => {
      if (ticked[n]) {
        this.#leftOut.delete(`${row.key} ${copy.text}`);
        rows.push(...copy.rows);
      } else {
        this.#leftOut.add(`${row.key} ${copy.text}`);
      }
    });
    const chosen = this.#chosen;
    const comment = byId("comment").value;
    const labels = action === "label" ? [...chosen.keys()] : [];
    try {
      byId("saved").textContent = await this.team.decide({ rows, action, comment, labels });
    } catch (error) {
      if (error.status !== 409) throw error;
      const isGone = await this.#load(row.key).then(() => false, () => true);
      if (isGone) {
        await this.#next();
        throw new Error("Not saved. That row is no longer in the queue.");
      }
      this.#chosen = chosen;
      byId("comment").value = comment;
      this.#draw();
      const hasChanged = this.#row.seen !== row.seen;
      throw new Error(hasChanged ? `${error.message} Accept to replace that with yours, or skip to keep it.` : `Not saved. ${error.message}`);
    }
    this.#visited.push(row.key);
    await this.#next();
  });

  start = (key) => this.team.step(() => (key ? this.#load(key) : this.#next()));
  accept = () => this.#decide("label");
  uncodable = () => this.#decide("uncodable");
  skip = () => this.#decide("skip");
  back = () => this.team.step(async () => this.#visited.length && this.#load(this.#visited.pop()));
  undo = () => this.team.step(async () => {
    if (!this.team.canUndo) return;
    const keys = await this.team.undo();
    byId("saved").textContent = `Took back ${count(keys.length, "row")}.`;
    await this.#load(keys[0]);
  });

  action(key) {
    const toggle = () => {
      const boxes = [...byId("copies").querySelectorAll("input")];
      const checked = !boxes.some((box) => box.checked);
      for (const box of boxes) box.checked = checked;
    };
    if (/^[1-9]$/.test(key)) return () => this.choose(this.#row?.suggestions[key - 1]);
    return {
      enter: this.accept, u: this.uncodable, s: this.skip, arrowright: this.skip, arrowleft: this.back, z: this.undo,
      n: toggle, c: () => byId("comment").focus(),
    }[key];
  }
}
