// The first screen: the batches, the codes, and the year so far.
import { aside, bdi, count, element } from "../parts.js";
import { address, goInsteadTo } from "./addresses.js";
import { batchCard } from "./batch.js";
import { isUnfinished } from "./jobs.js";
import { live } from "./live.js";
import { monthlyFigures } from "./months.js";
import { cameCoded, disputesOf, needsReview } from "./progress.js";
import { isSupervisor, session } from "./session.js";
import { box, card, disclosure, heading, keyed, link, pageHead, paragraph } from "./widgets.js";
import { batchCount, inWords } from "./wording.js";

const FINISHED_BATCHES_SHOWN = 2;

function whatIsNext({ batches }) {
  const toReview = batches.filter(needsReview).length;
  const isAllGiven = (batch) => Object.values(batch.taxonomies).every((queue) => cameCoded(queue, batch));
  if (toReview > 0) return `${batchCount(toReview)} with rows to review.`;
  if (!isSupervisor()) return "There is nothing to review just now.";
  if (batches.some(disputesOf)) return "Two coders differ on some rows, which are yours to settle.";
  if (batches.length === 0) return "Add a batch of rows to code.";
  if (!batches.every((batch) => batch.finished)) return "Some rows are waiting to be coded.";
  if (batches.every(isAllGiven)) return "Every row so far came with a code. Add a batch of rows to code.";
  return "Every batch is finished, and ready to download.";
}

function batchCards({ batches }) {
  const finished = batches.filter((batch) => batch.finished).reverse();
  const earlier = finished.slice(FINISHED_BATCHES_SHOWN);
  const shown = [...batches.filter((batch) => !batch.finished), ...finished.slice(0, FINISHED_BATCHES_SHOWN)];
  const rest = earlier.length > 0 && disclosure(`Earlier batches (${earlier.length})`, earlier.map(batchCard));
  return [...shown.map(batchCard), rest];
}

function codeCard(code) {
  const promise = code.can_promise ? `At least ${inWords(code.precision)} automatic codes are right.` : code.outlook;
  const facts = [code.version && `Version ${code.version}`, count(code.coded_rows, "coded row")];
  const name = heading(3, link(address("code", code.name), bdi(code.name)));
  const parts = [name, paragraph(promise), aside(facts.filter(Boolean).join(" · "))];
  return keyed(code.name, element("article", { className: "card compact" }, parts));
}

function emptyProject({ jobs }) {
  const isBeingSetUp = jobs.some(isUnfinished);
  const words = isBeingSetUp ? "The project is being set up. Its first batch will appear here." : "It has no rows yet.";
  const start = isSupervisor() && !isBeingSetUp && box("actions", link("#/start", "Start", "button main"));
  return [pageHead("Overview"), card(null, paragraph(words), start)];
}

function batchesAndCodes() {
  const { status } = session;
  if (status.taxonomies.length === 0) return emptyProject(status);
  const addStyle = status.batches.every((batch) => batch.finished) ? "button main" : "button";
  const addBatch = isSupervisor() && keyed("add", link("#/add-batch", "Add a batch", addStyle));
  const addCode = isSupervisor() && link("#/add-code", "Add a code list", "button");
  return [
    pageHead("Overview", whatIsNext(status), addBatch),
    box(
      "with-sidebar",
      box("stack batches", heading(2, "Batches"), batchCards(status), !status.batches.length && aside("None yet.")),
      box("stack codes", heading(2, "Codes"), status.taxonomies.map(codeCard), addCode),
    ),
  ];
}

export function showOverview(screen) {
  const { taxonomies, jobs } = session.status;
  if (isSupervisor() && taxonomies.length === 0 && !jobs.some(isUnfinished)) return goInsteadTo("start");
  screen.append(live(batchesAndCodes), monthlyFigures());
}
