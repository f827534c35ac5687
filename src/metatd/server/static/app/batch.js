// A batch on the overview: how far each of its codes has come, and what to do next.
import { aside, bdi, count, element } from "../parts.js";
import { address } from "./addresses.js";
import { stackedBar } from "./charts.js";
import { askToDownload } from "./download.js";
import { needsReview, rowsUndecided } from "./progress.js";
import { isSupervisor, session } from "./session.js";
import { actionButton, actions, badge, box, heading, keyed, link, strong } from "./widgets.js";
import { monthName, share } from "./wording.js";

const VERDICTS = {
  unfinished: ["Not checked yet", "", "Spot checks will show how many automatic codes are right."],
  measured: ["Checked", "good", ""],
  passed: ["Checked", "good", "That fits the promise, but does not prove it."],
  shown: ["Checked", "good", "The promise is kept."],
  failed: ["Failed its checks", "bad", ""],
};
const SOURCES = {
  "back-off": "Broader codes:",
  rule: "Codes from rules:",
  index: "Codes from the index:",
  concordance: "Codes from the concordance:",
};

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

function partsOf({ counts }) {
  const parts = [
    { kind: "given", amount: counts.given, words: "came with a code" },
    { kind: "automatic", amount: counts.automatic, words: "automatic" },
    { kind: "decided", amount: counts.person + counts.repeat, words: "by people" },
    { kind: "blank", amount: counts.blank, words: "with no text" },
    { kind: "disputed", amount: counts.disputed, words: "disputed" },
    { kind: "half-done", amount: counts.half_done, words: "for a second coder" },
    { kind: "open", amount: counts.open, words: "to review" },
  ];
  return parts.filter(({ amount }) => amount > 0);
}

function legend(entries) {
  const entry = ([kind, ...words]) => element("li", { className: kind }, ...words);
  return element("ul", { className: "legend" }, entries.map(entry));
}

function checkedWords({ rows, precision, low, high }) {
  const range = `likely ${share(low)} to ${share(high)} of all`;
  return `Of ${count(rows, "spot check")}, ${share(precision)} were right (${range}).`;
}

function verdictLine({ source, result, returned, checks }) {
  const [mark, tone, meaning] = VERDICTS[result];
  const sentences = [
    SOURCES[source],
    returned > 0 && `${count(returned, "row")} went back to review.`,
    checks && result !== "unfinished" && checkedWords(checks),
    meaning,
  ];
  return element("p", { className: "verdict" }, badge(mark, tone), " ", sentences.filter(Boolean).join(" "));
}

function remarks(queue) {
  const verdicts = queue.verdicts.filter(({ automatic, returned }) => automatic || returned);
  const shift = "These texts are unlike those that metatd learnt from, so fewer are automatic.";
  return [
    ...verdicts.map(verdictLine),
    queue.shifted && element("p", { className: "verdict" }, badge("Unusual", "warn"), " ", shift),
  ];
}

function codeProgress(batch, name, queue) {
  const label = link(address("list", batch.name, name), bdi(name));
  label.title = "See its rows";
  if (queue.waiting) return keyed(name, box("progress-of-code", strong(bdi(name)), aside("Waiting to be coded")));

  const parts = partsOf(queue);
  const entries = parts.map(({ kind, amount, words }) => [kind, strong(count(amount)), ` ${words}`]);
  if (queue.checks > 0) entries.push(["checks", strong(count(queue.checks)), " to spot-check"]);
  const done = aside(`${share(1 - rowsUndecided(queue) / (batch.rows || 1))} done`);
  const picture = box("bar-and-legend", stackedBar(parts), legend(entries), remarks(queue));
  return keyed(name, box("progress-of-code", box("", strong(label), done), picture));
}

function batchActions(batch, isNext) {
  const queues = Object.values(batch.taxonomies);
  const disputes = sum(queues.map(({ counts }) => counts.disputed));
  const hasOwnWork = queues.some(({ counts }) => counts.given < batch.rows);
  const download = () => askToDownload(batch.name);
  const reviewStyle = isNext ? "button main" : "button";
  return actions(
    needsReview(batch) && keyed("review", link(address("review", batch.name), "Review", reviewStyle)),
    isSupervisor() &&
      disputes > 0 &&
      keyed("disputes", link(address("disputes", batch.name), `Settle ${count(disputes, "dispute")}`, "button")),
    isSupervisor() && keyed("download", actionButton("Download", download, batch.finished && hasOwnWork ? "main" : "")),
  );
}

export function batchCard(batch) {
  const isNext = batch === session.status.batches.find(needsReview);
  const facts = [count(batch.rows, "row"), batch.month && monthName(batch.month), batch.file].filter(Boolean);
  const name = heading(3, bdi(batch.name), batch.finished && badge("Finished", "good"));
  const head = box("card-head", box("", name, aside(facts.join(" · "))), batchActions(batch, isNext));
  const codes = Object.entries(batch.taxonomies).map(([code, queue]) => codeProgress(batch, code, queue));
  return keyed(batch.name, element("article", { className: "card", ariaLabel: batch.name }, head, codes));
}
