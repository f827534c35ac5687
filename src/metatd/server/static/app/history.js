// All that has happened to a record.
import { aside, bdi, element } from "../parts.js";
import { address, goTo } from "./addresses.js";
import { field, form, submitButton, textInput } from "./forms.js";
import { get } from "./session.js";
import { classList } from "./tables.js";
import { badge, box, card, heading, link, note, pageHead, paragraph } from "./widgets.js";
import { dateAndTime } from "./wording.js";

const SOURCES = {
  given: "Came with the file",
  person: "By a person",
  repeat: "By a person, for the same text",
  model: "Automatic",
  rule: "By a rule",
  index: "From the coding index",
  concordance: "From the concordance",
  blank: "No text",
};

function facts(pairs) {
  const pair = ([name, value]) => [element("dt", {}, bdi(name)), element("dd", { dir: "auto" }, value)];
  return element("dl", {}, pairs.flatMap(pair));
}

function currentCode([name, { labels, source }]) {
  const origin = source ? badge(SOURCES[source] ?? source) : badge("Undecided", "warn");
  return [name, [...(source ? classList(labels) : []), origin]];
}

function timeline(events, hasSeveralCodes) {
  function entry({ at, taxonomy, text, comment }) {
    const when = aside(dateAndTime(at), hasSeveralCodes && taxonomy && [" · ", bdi(taxonomy)]);
    return element("li", {}, paragraph(text), comment && element("q", { dir: "auto" }, comment), when);
  }
  return element("ol", { className: "timeline" }, events.map(entry));
}

function recordCard({ batch, id, row, cells, codes, events }) {
  const name = heading(2, element("span", {}, bdi(id), " in ", bdi(batch)));
  const head = box("card-head", name, link(address("review", batch, row), "Open it", "button"));
  const now = box(
    "stack",
    heading(3, "Its codes"),
    facts(Object.entries(codes).map(currentCode)),
    heading(3, "Its cells"),
    facts(cells.map(({ column, value }) => [column, value])),
  );
  const past = box("stack", heading(3, "What happened"), timeline(events, Object.keys(codes).length > 1));
  return card(null, head, box("halves", now, past));
}

async function recordsWith(id) {
  try {
    return (await get("project/history", { id })).records;
  } catch (error) {
    if (error.status === 404) return [];
    throw error;
  }
}

export async function showHistory(screen, id = "") {
  const input = textInput(id, { type: "search", maxLength: 1000 });
  const hint =
    "In a batch with no column of ids, this is the row's number. " +
    "To search by text, click a code's name under its batch in the overview.";
  const idField = field("The record's id", input, hint);
  const search = form(() => goTo("history", input.value.trim()), [idField], [submitButton("Find")]);
  screen.append(pageHead("Find a record", "See who or what gave it each code, and when."), card(null, search));
  if (!id) return input.focus();

  const records = await recordsWith(id);
  screen.append(...records.map(recordCard));
  if (records.length === 0) screen.append(note("", paragraph("No record has the id “", bdi(id), "”.")));
}
