// Stepping through the queue. A row moves on only once the service has its decision on disk.
import { aside, ask, byId, element, showTree, tell, title } from "./parts.js";

export class Review {
  #reviewer = (sessionStorage.reviewer ??= String(Math.random()));
  #history = [];
  #chosen = new Map();
  #row = null;
  #current = 0;
  #busy = false;

  constructor(several) {
    this.several = several;
    byId("accept").onclick = () => this.accept();
    byId("skip").onclick = () => this.skip();
    byId("back").onclick = () => this.back();
  }

  // A key pressed while a row is on its way must not decide a row that no one has seen.
  async #step(work) {
    if (this.#busy) return;
    this.#busy = true;
    tell("");
    await work().catch((error) => tell(error.message));
    this.#busy = false;
  }

  async #load(route) {
    const { total, decided, current: row } = await ask(route);
    const labels = row?.decision ?? row?.explanations.filter(({ id }) => row.labels.includes(id)) ?? [];
    this.#row = row;
    this.#current = 0;
    this.#chosen = new Map(labels.map((label) => [label.id, label]));
    Object.assign(byId("progress"), { max: total || 1, value: decided });
    byId("done").textContent = `${decided.toLocaleString("en")} of ${total.toLocaleString("en")} decided`;
    const place = row && `Row ${row.row}${row.id ? `, id ${row.id}` : ""}${row.decision ? " (decided)" : ""}`;
    byId("place").textContent = place ?? "All done";
    byId("row-text").textContent = row ? row.texts.filter(Boolean).join("\n") : "Pass the corrections to metatd train.";
    this.#draw();
  }

  async #advance() {
    const left = this.#row?.number;
    await this.#load(`review?after=${left ?? -1}&reviewer=${this.#reviewer}`);
    if (left !== undefined) this.#history.push(left);
    byId("back").disabled = !this.#history.length;
  }

  #draw() {
    const explanations = this.#row?.explanations ?? [];
    const onPick = (place) => this.#pick(place);
    showTree(explanations, { current: this.#current, given: [...this.#chosen.keys()], onPick, numbered: true });
    const chip = (label) => element("button", { type: "button", onclick: () => this.choose(label) }, title(label));
    byId("chosen").replaceChildren(...[...this.#chosen.values()].map(chip));
    if (this.#row && !this.#chosen.size) byId("chosen").append(aside("Choose a class, or search for one."));
    byId("accept").disabled = !this.#chosen.size;
    byId("skip").disabled = !this.#row;
    byId("back").disabled = !this.#history.length;
  }

  #pick(place) {
    if (!this.#row?.explanations[place]) return;
    this.#current = place;
    this.choose(this.#row.explanations[place]);
  }

  choose(label) {
    if (!this.#row || this.#busy) return;
    if (!this.several) this.#chosen.clear();
    if (!this.#chosen.delete(label.id)) this.#chosen.set(label.id, label);
    this.#draw();
  }

  start = () => this.#step(() => (this.#row ? this.#load(`review/${this.#row.number}`) : this.#advance()));
  skip = () => this.#step(() => this.#advance());
  back = () => this.#step(async () => this.#history.length && this.#load(`review/${this.#history.pop()}`));

  accept = () => this.#step(async () => {
    if (!this.#chosen.size) return;
    const route = `review/${this.#row.number}`;
    const labels = [...this.#chosen.keys()];
    try {
      await ask(route, { labels, replaces: this.#row.decision?.map(({ id }) => id) });
    } catch (error) {
      if (error.status !== 409) throw new Error(`Not saved. ${error.message}`);
      const mine = this.#chosen;
      await this.#load(route);
      this.#chosen = mine;
      this.#draw();
      throw new Error(`${error.message} Accept to replace that with yours, or skip to keep it.`);
    }
    await this.#advance();
  });

  onKey(event) {
    const actions = { Enter: this.accept, ArrowRight: this.skip, ArrowLeft: this.back };
    const action = /^[1-9]$/.test(event.key) ? () => this.#pick(event.key - 1) : actions[event.key];
    if (!action) return;
    event.preventDefault();
    if (!event.repeat) action();
  }
}
