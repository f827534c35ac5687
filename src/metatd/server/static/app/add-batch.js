// Adding a spreadsheet to a project that has its codes.
import { bdi, element, listOf, setChildren } from "../parts.js";
import { Addition, unknownCodes } from "./adding.js";
import { goInsteadTo } from "./addresses.js";
import { batchFields, codeColumns } from "./batch-form.js";
import { checkbox, form, submitButton } from "./forms.js";
import { batchesWith, session } from "./session.js";
import { SpreadsheetPicker, firstRows } from "./spreadsheet.js";
import { box, card, link, pageHead, strong } from "./widgets.js";

// The columns that this code had in earlier batches, if this file has them. Otherwise what the file suggests.
function likelyColumns(code, { columns, guess }) {
  const find = (name) => columns.find((column) => column.name.toLowerCase() === name.toLowerCase())?.name;
  const earlier = [
    ...batchesWith(code.name)
      .map((batch) => batch.taxonomies[code.name])
      .reverse(),
    code,
  ];
  const remembered = (role) => {
    return earlier.map((each) => each[role].map(find)).find((names) => names.length > 0 && names.every(Boolean));
  };
  const guessedLabel = Object.hasOwn(guess.labels, code.name) ? [guess.labels[code.name]] : [];
  // A file without the usual text column may be the wrong file, so none is guessed.
  return { text: remembered("text") ?? [], label: remembered("label") ?? guessedLabel };
}

function missingText(code, likely) {
  if (likely.text.length > 0) return null;
  const names = listOf(code.text.map((name) => `“${name}”`));
  return element("p", { className: "doubt" }, `This file has no column ${names}, where the text was before.`);
}

function codeSection(code, sheet) {
  const likely = likelyColumns(code, sheet);
  const columns = codeColumns(sheet.columns, code.name, likely, { multiLabel: code.multi_label });
  columns.node.prepend(missingText(code, likely) ?? "");
  const wanted = checkbox(strong("Code it for ", bdi(code.name)), true);
  wanted.input.onchange = () => (columns.node.hidden = !wanted.input.checked);
  const hasOthers = session.status.taxonomies.length > 1;
  const node = hasOthers ? box("inset stack", wanted.node, columns.node) : columns.node;
  Object.assign(node, { role: "group", ariaLabel: code.name });

  function checked() {
    try {
      return columns.checked();
    } catch (error) {
      throw hasOthers ? new Error(`For ${code.name}: ${error.message}`) : error;
    }
  }
  return { name: code.name, node, values: columns.values, checked, isWanted: () => wanted.input.checked };
}

function batchForm(sheet, add) {
  const sections = session.status.taxonomies.map((code) => codeSection(code, sheet));
  const wantedSections = () => sections.filter((section) => section.isWanted());
  const batch = batchFields(sheet);
  const unknown = unknownCodes();
  const preview = box("");

  function showChoices() {
    const roles = wantedSections().flatMap(({ name, values }) => {
      const prefix = sections.length > 1 ? `${name} ` : "";
      return [
        [`${prefix}text`, values().text],
        [`${prefix}code`, values().label],
      ];
    });
    setChildren(preview, firstRows(sheet, [...roles, ["id", batch.idColumns()]]));
  }
  function submit() {
    if (wantedSections().length === 0) throw new Error("Tick at least one code to give this batch.");
    const columns = Object.fromEntries(wantedSections().map((section) => [section.name, section.checked()]));
    return add({ ...batch.body(columns), unknown_labels: unknown.policy() }, unknown);
  }
  const parts = [preview, ...sections.map((section) => section.node), batch.node, unknown.node];
  const node = form(submit, parts, [submitButton("Start coding"), link("#/", "Cancel", "button")]);
  node.onchange = showChoices;
  showChoices();
  return node;
}

export function showAddBatch(screen) {
  if (session.status.taxonomies.length === 0) return goInsteadTo("start");
  const addition = new Addition();
  const formBox = box("stack");
  const picker = new SpreadsheetPicker((sheet) => setChildren(formBox, sheet && batchForm(sheet, add)));
  const formCard = card(null, picker.node, formBox);

  function showJob(isShown) {
    formCard.hidden = isShown;
    addition.node.hidden = !isShown;
    if (isShown) addition.node.querySelector("h2").focus();
  }
  async function add(body, unknown) {
    await addition.run("batches", body, unknown, () => showJob(true)).finally(() => showJob(false));
    if (screen.isConnected) goInsteadTo("");
  }
  const head = pageHead("Add a batch", "A batch is one spreadsheet, such as a month's returns.");
  showJob(false);
  screen.classList.add("narrow");
  screen.append(head, formCard, addition.node);
}
