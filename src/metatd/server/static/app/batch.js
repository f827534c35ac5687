// A batch on the overview: how far each of its codes has come, and what to do next.
import { aside, bdi, count, element } from "../parts.js";
import { address } from "./addresses.js";
import { stackedBar } from "./charts.js";
import { askToRemove } from "./dialogs.js";
import { askToDownload } from "./download.js";
import { isUnfinished, jobButton } from "./jobs.js";
import { cameCoded, disputesOf, needsReview, rowsUndecided } from "./progress.js";
import { codePath, isSupervisor, path, post, refresh, session } from "./session.js";
import { verdictLines } from "./verdicts.js";
import { actionButton, actions, badge, box, heading, keyed, link, strong } from "./widgets.js";
import { monthName, share } from "./wording.js";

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

// With no job left to do it, the coding was cancelled or has failed.
function waitingNote(name) {
  if (session.status.jobs.some(isUnfinished)) return aside("Waiting to be coded");
  const start = isSupervisor() && jobButton("Train and code now", codePath(name, "train"));
  return actions(aside("Not coded yet: the work was stopped."), start);
}

function removeButton({ name }) {
  const effect = "Its rows and decisions will no longer be shown or learnt from. Download it first if you need them.";
  const remove = () => post(path("project", "batches", name, "remove")).then(() => refresh());
  const button = actionButton("Remove", () => askToRemove(name, effect, remove), "plain quiet");
  return Object.assign(button, { ariaLabel: `Remove ${name}` });
}

function codeProgress(batch, name, queue) {
  const label = link(address("list", batch.name, name), bdi(name));
  label.title = "See its rows";
  if (queue.waiting) return keyed(name, box("progress-of-code", strong(bdi(name)), waitingNote(name)));

  const parts = partsOf(queue);
  const entries = parts.map(({ kind, amount, words }) => [kind, strong(count(amount)), ` ${words}`]);
  if (queue.checks > 0) entries.push(["checks", strong(count(queue.checks)), " or more to spot-check"]);
  const done = aside(`${share(1 - rowsUndecided(queue) / (batch.rows || 1))} coded`);
  const picture = box("bar-and-legend", stackedBar(parts), legend(entries), verdictLines(queue));
  return keyed(name, box("progress-of-code", box("", strong(label), done), picture));
}

function batchActions(batch, isNext) {
  const queues = Object.values(batch.taxonomies);
  const style = (isMain) => (isMain ? "button main" : "button");
  const review = needsReview(batch) && keyed("review", link(address("review", batch.name), "Review", style(isNext)));
  if (!isSupervisor()) return actions(review);

  const disputes = disputesOf(batch);
  const settle = link(address("disputes", batch.name), `Settle ${count(disputes, "dispute")}`, style(!review));
  const isReady = batch.finished && queues.some((queue) => !cameCoded(queue, batch));
  const download = actionButton("Download", () => askToDownload(batch.name), isReady ? "main" : "");
  return actions(review, disputes > 0 && keyed("disputes", settle), keyed("download", download));
}

export function batchCard(batch) {
  const isNext = batch === session.status.batches.find(needsReview);
  const facts = [count(batch.rows, "row"), batch.month && monthName(batch.month), batch.file].filter(Boolean);
  const name = heading(3, bdi(batch.name), batch.finished && badge("Finished", "good"));
  const removal = isSupervisor() && [" · ", removeButton(batch)];
  const head = box("card-head", box("", name, aside(facts.join(" · "), removal)), batchActions(batch, isNext));
  const codes = Object.entries(batch.taxonomies).map(([code, queue]) => codeProgress(batch, code, queue));
  return keyed(batch.name, element("article", { className: "card", ariaLabel: batch.name }, head, codes));
}
