// The overview's figures by month: for each code, and for each coder.
import { aside, bdi, count, element, percent } from "../parts.js";
import { column, monthChart, pointWithInterval, promiseMark, roundTop } from "./charts.js";
import { patch } from "./live.js";
import { get, session, watch } from "./session.js";
import { numbers, table } from "./tables.js";
import { box, disclosure, heading, keyed, note, paragraph } from "./widgets.js";
import { batchCount, exactShare, monthName, share } from "./wording.js";

const MONTHS_DRAWN = 12;
const LEAST_MILLISECONDS_BETWEEN_LOADS = 10_000;
const NONE = "–";

const wholePercent = (value) => `${Math.round(100 * value)}%`;
const isKnown = (value) => value !== null && value !== undefined;
const ifKnown = (value, format) => (isKnown(value) ? format(value) : NONE);
const rounded = (value) => count(Math.round(value));
const byMonth = (first, second) => first.month.localeCompare(second.month);

function figure(name, explanation, picture) {
  const caption = element("figcaption", {}, name, explanation && aside(explanation));
  return keyed(name, element("figure", {}, caption, picture));
}

const nothingYet = (words) => element("p", { className: "no-chart" }, words);

function automaticFigure(rows) {
  const chart = monthChart(rows, {
    format: wholePercent,
    draw: (row, place) => column(row.automatic_share, place, "automatic"),
    describe: (row) => (isKnown(row.automatic_share) ? `${share(row.automatic_share)} automatic` : "nothing to code"),
  });
  return figure("Automatic", "Of the rows that came without a code", chart);
}

function checkedWords(row) {
  if (!isKnown(row.checked_precision)) return "not checked";
  return `${exactShare(row.checked_precision)} (${exactShare(row.low)} to ${exactShare(row.high)})`;
}

function precisionFigure(rows) {
  const checked = rows.filter((row) => isKnown(row.checked_precision));
  const lowest = Math.min(0.8, ...checked.map((row) => row.low), ...rows.map((row) => row.precision ?? 1));
  function draw(row, place) {
    const promise = isKnown(row.precision) && promiseMark(row.precision, place);
    if (!isKnown(row.checked_precision)) return promise;
    const tone = row.high < row.precision ? "bad" : "";
    return [promise, pointWithInterval(row.checked_precision, row.low, row.high, place, tone)];
  }
  const describe = (row) => `${checkedWords(row)}, promised ${ifKnown(row.precision, percent)}`;
  const chart = monthChart(rows, { bottom: Math.floor(10 * lowest) / 10, format: wholePercent, draw, describe });
  const picture = checked.length ? chart : nothingYet("No spot checks yet");
  return figure("Right in spot checks", "With its 95% interval. The dashed line is the precision that you chose.", picture);
}

function shiftFigure(rows) {
  const chart = monthChart(rows, {
    top: roundTop(Math.max(...rows.map((row) => row.batches))),
    format: rounded,
    draw: (row, place) => [column(row.batches, place, "open"), column(row.shifted_batches, place, "half-done")],
    describe: (row) => `${row.shifted_batches} of ${batchCount(row.batches)} unusual`,
  });
  return figure("Shift in the texts", "The number of batches. Amber marks those unlike the earlier rows.", chart);
}

function codeMonths(name, rows) {
  const drawn = rows.slice(-MONTHS_DRAWN);
  const headings = ["Rows", "Automatic", "Spot checks", "Right", "Promised", "Unusual batches"].map(numbers);
  const cells = (row) => [
    monthName(row.month),
    count(row.rows),
    ifKnown(row.automatic_share, share),
    count(row.checks),
    checkedWords(row),
    ifKnown(row.precision, percent),
    `${row.shifted_batches} of ${row.batches}`,
  ];
  const parts = [
    heading(3, bdi(name)),
    box("figures", automaticFigure(drawn), precisionFigure(drawn), shiftFigure(drawn)),
    disclosure("As a table", table(`${name} by month`, ["Month", ...headings], rows.map(cells))),
  ];
  return keyed(`code ${name}`, element("section", { className: "card" }, parts));
}

// Every coder's pictures have the same months and scale, so that they can be compared.
function coderFigures(name, ownRows, months, topPace) {
  const rows = months.map((month) => ownRows.find((row) => row.month === month) ?? { month });
  const total = (key) => ownRows.reduce((sum, row) => sum + row[key], 0);
  const chart = (key, kind, top, format) =>
    monthChart(rows, {
      top,
      format,
      height: 90,
      draw: (row, place) => column(row[key], place, kind),
      describe: (row) => (isKnown(row[key]) ? format(row[key]) : "not known"),
    });
  const has = (key) => rows.some((row) => isKnown(row[key]));
  const pace = has("per_hour") ? chart("per_hour", "decided", topPace, rounded) : nothingYet("Too few to tell");
  const agreement = has("agreement") ? chart("agreement", "decided", 1, wholePercent) : nothingYet("None coded twice");
  const facts = aside(`${count(total("decisions"), "decision")}, ${count(total("double_coded"))} coded twice`);
  const figures = [figure("Decisions an hour", "", pace), figure("Agreement with a second coder", "", agreement)];
  return keyed(name, box("figures", box("", heading(4, bdi(name)), facts), figures));
}

function coderMonths(rows) {
  const months = [...new Set(rows.map((row) => row.month))].slice(-MONTHS_DRAWN);
  const topPace = roundTop(Math.max(...rows.map((row) => row.per_hour ?? 0)));
  const coders = [...Map.groupBy(rows, (row) => row.name)];
  const headings = ["Month", "Coder", ...["Decisions", "An hour", "Coded twice", "Agreement"].map(numbers)];
  const cells = (row) => [
    monthName(row.month),
    row.name,
    count(row.decisions),
    ifKnown(row.per_hour, rounded),
    count(row.double_coded),
    ifKnown(row.agreement, share),
  ];
  const parts = [
    heading(3, "Coders"),
    ...coders.map(([name, ownRows]) => coderFigures(name, ownRows, months, topPace)),
    disclosure("As a table", table("Coders by month", headings, rows.map(cells))),
  ];
  return keyed("coders", element("section", { className: "card" }, parts));
}

function sections({ months, coders }) {
  if (months.length === 0) return [];
  const codes = [...Map.groupBy(months.toSorted(byMonth), (row) => row.taxonomy)];
  const coderSection = coders.length > 0 && coderMonths(coders.toSorted(byMonth));
  return [heading(2, "By month"), ...codes.map(([name, rows]) => codeMonths(name, rows)), coderSection];
}

// The figures cost more than the status, so they are loaded only when a batch has changed, and not often.
export function monthlyFigures() {
  const node = box("stack months");
  let loadedFor = null;
  let loadedAt = -Infinity;
  async function load() {
    const batches = JSON.stringify(session.status?.batches ?? []);
    if (batches === "[]" || batches === loadedFor) return;
    if (performance.now() - loadedAt < LEAST_MILLISECONDS_BETWEEN_LOADS) return;
    loadedAt = performance.now();
    try {
      patch(node, sections(await get("project/overview")));
      loadedFor = batches;
    } catch (error) {
      if (error.status) patch(node, [note("bad", paragraph(`The figures by month are missing. ${error.message}`))]);
    }
  }
  watch(load);
  load();
  return node;
}
