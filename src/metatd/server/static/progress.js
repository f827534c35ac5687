// How far each code's queue has come, and how the team is doing.
import { bdi, count, element, listOf, percent, setChildren } from "./parts.js";

const figure = (...parts) => element("span", {}, ...parts);

function codeProgress({ name, progress: { total, counts } }, isOnlyCode) {
  const done = element("strong", {}, `${count(counts.decided)} of ${count(total)} decided`);
  if (isOnlyCode) done.id = "done";
  const bar = element("progress", { max: total || 1, value: total ? counts.decided : 1 });
  bar.ariaLabel = name ? `Rows decided for ${name}` : "Rows decided";
  const waiting = counts.half_done > 0 && ` · ${count(counts.half_done)} await a second coder`;
  return element("div", { className: "share" }, figure(!isOnlyCode && [bdi(name), ": "], done, waiting), bar);
}

function teamFigures({ rows_per_hour, team_rows_per_hour, agreement, verdicts }) {
  const kappa = agreement?.kappa?.toFixed(2) ?? "not defined";
  return [
    figure(`You: ${count(rows_per_hour)} an hour; team: ${count(team_rows_per_hour)}`),
    agreement && figure(`Agreement: ${percent(agreement.share)} of ${count(agreement.rows)}, kappa ${kappa}`),
    ...verdicts.filter(({ result }) => result !== "failed").map(({ text }) => figure(text)),
  ];
}

export class Progress {
  #shares = element("div", { className: "shares" });
  #warnings = element("div");
  #details = element("div");
  #totals = new Map(); // By code, as they were last shown.

  constructor(showsDetails) {
    const details = element("details", { open: showsDetails }, element("summary", {}, "Pace and checks"), this.#details);
    this.node = element("div", { id: "figures" }, this.#shares, this.#warnings, details);
  }

  show(codes) {
    const isOnlyCode = codes.length === 1;
    const named = (name) => !isOnlyCode && [bdi(name), ": "];
    setChildren(this.#shares, codes.map((code) => codeProgress(code, isOnlyCode)));
    setChildren(this.#warnings, codes.flatMap(({ name, progress }) =>
      progress.verdicts
        .filter(({ result }) => result === "failed")
        .map(({ text }) => element("p", { className: "warning" }, named(name), text)),
    ));
    setChildren(this.#details, codes.map(({ name, progress }) =>
      element("p", {}, !isOnlyCode && element("strong", {}, bdi(name)), teamFigures(progress)),
    ));
  }

  // A sentence, if any queue has lost rows to the machine since the last call.
  news(codes) {
    const losses = [];
    for (const { name, progress } of codes) {
      const fewer = this.#totals.get(name) - progress.total;
      this.#totals.set(name, progress.total);
      if (fewer > 0) losses.push(codes.length > 1 ? `${count(fewer, "row")} for ${name}` : count(fewer, "row"));
    }
    return losses.length ? `The queue has shrunk by ${listOf(losses)}.` : "";
  }
}
