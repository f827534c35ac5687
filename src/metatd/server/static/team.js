// What the row and list views share: the reviewer, their decisions, and how the team is doing.
import { byId, count, element, fill, percent, request, showNotice } from "./parts.js";

export class Team {
  #batches = [];
  #busy = false;

  constructor(reviewer) {
    this.reviewer = reviewer;
    byId("download").onclick = () => this.#download().catch((error) => showNotice(error.message));
  }

  get = (route, query = {}) => request(`${route}?${new URLSearchParams({ ...query, reviewer: this.reviewer })}`);
  post = (route, body) => request(route, { ...body, reviewer: this.reviewer });

  // A key pressed while a row is on its way must not decide a row that no one has seen.
  async step(work) {
    if (this.#busy) return;
    this.#busy = true;
    byId("work").ariaBusy = true;
    showNotice("");
    await work().catch((error) => showNotice(error.message));
    byId("work").ariaBusy = false;
    this.#busy = false;
  }

  get busy() { return this.#busy; }
  get canUndo() { return this.#batches.length > 0; }

  // Returns what to showNotice the reviewer, once the decision is on disk.
  async decide(decision) {
    const { batch, left } = await this.post("queue/decisions", decision).catch((error) => {
      throw error.status === 409 ? error : new Error(`Not saved. ${error.message}`);
    });
    if (batch) this.#batches.push(batch);
    const done = `${decision.action === "skip" ? "Skipped" : "Saved"} ${count(decision.rows.length - left, "row")}.`;
    return left ? `${done} Left ${count(left, "row")} that someone else had just decided, or must settle.` : done;
  }

  async undo() {
    const { keys } = await this.post("queue/undo", { batch: this.#batches.at(-1) });
    this.#batches.pop();
    return keys;
  }

  show(progress) {
    const { total, counts, agreement, verdicts } = progress;
    const figure = (text, warns) => element("span", { className: warns ? "warning" : "" }, text);
    Object.assign(byId("progress"), { max: total || 1, value: counts.decided });
    byId("rename").textContent = progress.reviewer;
    byId("rename").ariaLabel = `${progress.reviewer}: change the reviewer`;
    byId("to-disputes").hidden = !agreement;
    byId("dispute-count").textContent = `(${count(counts.disputed)})`;
    fill("figures",
      element("strong", { id: "done" }, `${count(counts.decided)} of ${count(total)} decided`),
      counts.half_done > 0 && figure(`${count(counts.half_done)} await a second coder`),
      figure(`You: ${count(progress.rows_per_hour)} an hour; team: ${count(progress.team_rows_per_hour)}`),
      agreement && figure(`Agreement: ${percent(agreement.share)} of ${count(agreement.rows)}, kappa ${agreement.kappa?.toFixed(2) ?? "not defined"}`),
      verdicts.map(({ text, result }) => figure(text, result === "failed")),
    );
  }

  async #download() {
    const format = byId("format").value;
    const href = URL.createObjectURL(await request(`queue/finished?format=${format}`, null, "blob"));
    element("a", { href, download: `finished.${format}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
}
