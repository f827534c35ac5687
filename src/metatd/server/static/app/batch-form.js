// The parts of a form that makes a spreadsheet a batch: which column holds what, and the batch's own name.
import { element, percent } from "../parts.js";
import { columnChips, field, select, textInput } from "./forms.js";
import { session } from "./session.js";
import { box } from "./widgets.js";
import { freeName, withoutSuffix } from "./wording.js";

const NO_COLUMN = "";

export const choosableNames = (columns) => columns.map(({ name }) => name).filter(Boolean);

// Which columns have a code's text, and which have codes already.
// Each column is {name}, and from a preview also has `filled` and `fits`, whose key for this code is `fitKey`.
export function codeColumns(columns, fitKey, { text, label }, { multiLabel = false } = {}) {
  const names = choosableNames(columns);
  const texts = columnChips("Which columns have the text to code?", names, text);
  const oneLabel = select([[NO_COLUMN, "None: no row is coded yet"], ...names], label[0]);
  const severalLabels = columnChips("Which columns have codes already, if any?", names, label);
  const hint = "Rows that have a code keep it, and metatd learns from them.";
  const labelField = field("Which column has codes already?", oneLabel, hint);
  const fit = element("p", { className: "doubt", role: "status" });
  labelField.append(fit);

  let hasSeveral;
  function allowSeveral(allowed) {
    hasSeveral = allowed;
    labelField.hidden = allowed;
    severalLabels.node.hidden = !allowed;
  }
  function showFit() {
    const { filled, fits } = columns.find(({ name }) => name === oneLabel.value) ?? {};
    const share = fits?.[fitKey];
    fit.textContent =
      filled > 0 && share < 0.9 ? `Only ${percent(share)} of the codes in this column are in the code list.` : "";
  }
  function values() {
    return { text: texts.values(), label: hasSeveral ? severalLabels.values() : [oneLabel.value].filter(Boolean) };
  }
  function checked() {
    const chosen = values();
    const both = chosen.text.find((name) => chosen.label.includes(name));
    if (chosen.text.length === 0) throw new Error("Tick the column that has the text to code.");
    if (both) throw new Error(`“${both}” cannot be both the text and the code.`);
    return chosen;
  }
  oneLabel.onchange = showFit;
  allowSeveral(multiLabel || label.length > 1);
  showFit();
  return { node: box("stack", texts.node, labelField, severalLabels.node), values, checked, allowSeveral };
}

function thisMonth() {
  const now = new Date();
  return `${now.getFullYear()}-${String(now.getMonth() + 1).padStart(2, "0")}`;
}

// The name, month and id column of a new batch.
export function batchFields(sheet) {
  const { batches } = session.status;
  const names = choosableNames(sheet.columns.filter((column) => column.is_unique));
  const earlierId = sheet.columns.find((column) => column.name === batches.at(-1)?.id && column.is_unique);
  const id = select([[NO_COLUMN, "None: use row numbers"], ...names], earlierId?.name ?? sheet.guess.id);
  const name = textInput(freeName(withoutSuffix(sheet.fileName).slice(0, 90), batches));
  const month = textInput(thisMonth(), { type: "month", required: false, pattern: "\\d{4}-\\d{2}" });
  const node = box(
    "fields",
    field("Column that identifies a row", id, "No two rows may have the same id."),
    field("Name of this batch", name),
    field("Month that it is for", month),
  );
  function body(columns) {
    const { upload, encoding } = sheet;
    const own = { name: name.value.trim(), id: id.value, month: month.value || null };
    return { ...own, upload, sheet: sheet.sheet || null, encoding, columns };
  }
  return { node, body, idColumns: () => [id.value] };
}
