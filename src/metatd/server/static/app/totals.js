// How many of a batch's rows belong to each class.
import { aside, count, setChildren, title } from "../parts.js";
import { estimateBar } from "./charts.js";
import { codeHead } from "./code.js";
import { saveCsv } from "./files.js";
import { field, form, select, submitButton } from "./forms.js";
import { follow, jobPanel } from "./jobs.js";
import { batchNamed, batchesWith, codeNamed, path, post } from "./session.js";
import { numbers, table } from "./tables.js";
import { actionButton, actions, box, card, paragraph } from "./widgets.js";
import { classCount } from "./wording.js";

const CLASSES_SHOWN = 300;

const amount = (value) => value.toLocaleString("en", { maximumFractionDigits: Math.abs(value) < 10 ? 1 : 0 });

function totalsTable(classes) {
  const largest = classes.toSorted((first, second) => second.estimate - first.estimate).slice(0, CLASSES_SHOWN);
  const top = Math.max(...largest.map(({ estimate, high }) => high ?? estimate)) || 1;
  const cells = (each) => [
    title(each),
    amount(each.estimate),
    each.high === null ? "–" : `${amount(each.low)} to ${amount(each.high)}`,
    estimateBar(each.estimate / top, each.low / top, each.high / top),
  ];
  return table("Totals", ["Class", numbers("Estimate"), numbers("95% interval"), "Size"], largest.map(cells));
}

function totalsCard(batch, code, { note, classes }) {
  const columns = ["id", "name", "estimate", "low", "high"];
  const rows = [columns, ...classes.map((each) => columns.map((name) => each[name]))];
  const download = actionButton("Download as CSV", () => saveCsv(rows, `${batch}-${code}-totals.csv`));
  const cut =
    classes.length > CLASSES_SHOWN && aside(`The ${CLASSES_SHOWN} largest of ${count(classes.length)} classes`);
  return card(`Totals of ${batch}`, note && paragraph(note), actions(download), cut, totalsTable(classes));
}

function totalsForm(code, results) {
  const names = batchesWith(code.name).map((each) => each.name);
  const batch = select(names, names.at(-1));
  const depth = select(code.levels.map((size, index) => [index + 1, `Level ${index + 1}: ${classCount(size)}`]));
  const weight = select([]);
  const panel = jobPanel();

  function listWeights() {
    const sums = batchNamed(batch.value).columns.map((name) => new Option(`The sum of “${name}”`, name));
    setChildren(weight, new Option("Rows", "", true, true), sums);
  }
  async function submit() {
    const name = batch.value;
    const body = { depth: Number(depth.value), weight: weight.value || null };
    setChildren(results);
    const job = await follow(await post(path("batches", name, code.name, "totals"), body), panel);
    setChildren(results, totalsCard(name, code.name, job.result));
  }
  batch.onchange = listWeights;
  listWeights();
  const fields = box("fields", field("Batch", batch), field("Detail", depth), field("What to count", weight));
  return form(submit, [fields, panel], [submitButton("Estimate totals")]);
}

export function showTotals(screen, name) {
  const code = codeNamed(name);
  const results = box("");
  const explanation = paragraph(
    "Counting automatic codes would count their mistakes too. These estimates allow for them.",
  );
  const controls = batchesWith(name).length ? totalsForm(code, results) : aside("No batch has this code yet.");
  screen.append(codeHead(code, "totals"), card("How many in each class?", explanation, controls), results);
}
