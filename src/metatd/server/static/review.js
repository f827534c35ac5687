// One row at a time. A row moves on only once the service has its decision on disk.
import { aside, byId, count, crumbs, element, fill, score, title } from "./parts.js";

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

  constructor(team, several) {
    Object.assign(this, { team, several });
    for (const name of ["accept", "uncodable", "skip", "back", "undo"]) byId(name).onclick = this[name];
  }

  #show({ progress, current: row }) {
    this.team.show(progress);
    this.#row = row;
    const starts = row && row.status !== "disputed" ? row.labels : [];
    this.#chosen = new Map(starts.map((label) => [label.id, label]));
    byId("comment").value = "";
    byId("deciding").hidden = !row;
    byId("kind").textContent = BLIND[row?.blind] ?? "";
    if (!row) return this.#showEnd(progress);
    const state = row.source === "person" ? " (decided)" : row.status === "disputed" ? " (disputed)" : "";
    const repeats = row.repeats > 1 ? `, and ${count(row.repeats - 1, "identical row")}` : "";
    byId("place").textContent = `Row ${row.row}${row.id ? `, id ${row.id}` : ""}${repeats}${state}`;
    fill("row-text", row.cells.flatMap((cell, place) => cell && [
      row.cells.length > 1 && element("div", { className: "aside" }, progress.columns[place]),
      element("p", { dir: "auto" }, cell),
    ]));
    const labels = (named) => named.length ? named.flatMap((label) => [title(label), " "]) : ["uncodable "];
    fill("history",
      row.given.length > 0 && element("p", {}, "Coded as ", labels(row.given)),
      row.history.map((said) => element("p", {},
        element("bdi", {}, said.reviewer || "Someone"), said.action === "skip" ? " skipped it " : [": ", ...labels(said.labels)],
        said.comment && element("q", { dir: "auto" }, said.comment),
      )),
    );
    fill("copies", row.copies.length > 0 && aside("Decided with it (", element("kbd", {}, "N"), " leaves them out):"), row.copies.map((copy) =>
      element("label", {}, element("input", { type: "checkbox", checked: !this.#leftOut.has(`${row.key} ${copy.text}`) }), " ",
        copy.identical ? count(copy.count, "identical row") : [element("bdi", {}, copy.text), copy.count > 1 && ` × ${copy.count}`],
        element("span", { className: "aside" },
          copy.ids.length > 0 && [" (id ", element("bdi", {}, copy.ids.join(", ")), copy.rows.length > copy.ids.length ? ", …)" : ")"],
          copy.labels.flatMap((label) => [" ", title(label)]),
        )),
    ));
    this.#draw();
  }

  #showEnd({ counts }) {
    const waiting = this.disputes ? counts.disputed : counts.open + counts.half_done + counts.disputed;
    byId("place").textContent = waiting ? "Nothing for you just now" : this.disputes ? "No disputes" : "All done";
    const rest = waiting === 1 ? "1 row is" : `${count(waiting)} rows are`;
    fill("row-text", aside(waiting ? `${rest} in other hands, waiting for a second coder, or disputed. R looks again.` : "Download the finished file, or run metatd merge."));
    fill("history");
    fill("copies");
    this.#draw();
  }

  #offer(offer, place) {
    const key = element("kbd", {}, place < 9 ? String(place + 1) : "·");
    const onclick = () => this.choose(offer);
    const ariaPressed = this.#chosen.has(offer.id);
    const marks = offer.words.flatMap((word) => [" ", element("mark", {}, element("bdi", {}, word))]);
    const likes = offer.similar.flatMap(({ text, origin }, n) => [n ? "; " : "Like ", element("q", { dir: "auto" }, text), ` (${origin})`]);
    return element("li", {},
      element("button", { type: "button", className: "line", ariaPressed, onclick }, key, title(offer), offer.score !== null && element("span", { className: "aside" }, score(offer.score))),
      (marks.length > 0 || offer.path.length > 0) && aside(marks.length > 0 && ["Matches", ...marks, offer.path.length > 0 && " · "], crumbs(offer.path.slice(-3))),
      likes.length > 0 && aside(likes),
      offer.notes.length > 0 && aside(element("bdi", {}, offer.notes.join("; "))),
    );
  }

  #draw() {
    fill("offers", (this.#row?.suggestions ?? []).map((offer, place) => this.#offer(offer, place)));
    const chip = (label) => element("button", { type: "button", onclick: () => this.choose(label) }, title(label));
    fill("chosen", [...this.#chosen.values()].map(chip), !this.#chosen.size && aside("Choose a class by its number, or search for one."));
    byId("accept").disabled = !this.#chosen.size;
    byId("skip").disabled = byId("uncodable").disabled = !this.#row;
    byId("back").disabled = !this.#visited.length;
    byId("undo").disabled = !this.team.canUndo;
  }

  choose(label) {
    if (!label || !this.#row || this.team.busy) return false;
    if (!this.several) this.#chosen.clear();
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
    row.copies.forEach((copy, n) => this.#leftOut[ticked[n] ? "delete" : "add"](`${row.key} ${copy.text}`));
    const rows = [{ key: row.key, seen: row.seen }, ...row.copies.flatMap((copy, n) => (ticked[n] ? copy.rows : []))];
    const [chosen, comment] = [this.#chosen, byId("comment").value];
    try {
      byId("saved").textContent = await this.team.decide({ rows, action, comment, labels: action === "label" ? [...chosen.keys()] : [] });
    } catch (error) {
      if (error.status !== 409) throw error;
      const isGone = await this.#load(row.key).then(() => false, () => true);
      if (isGone) {
        await this.#next();
        throw new Error("Not saved. That row is no longer in the queue.");
      }
      [this.#chosen, byId("comment").value] = [chosen, comment];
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
