// Uploading a code list, and checking that it was read as its publisher meant.
import { aside, count, element, setChildren, title } from "../parts.js";
import { DropZone, ENCODINGS, isAboutEncoding } from "./files.js";
import { checkbox, columnChips, field, form, radioCards, select } from "./forms.js";
import { path, post } from "./session.js";
import { actionButton, actions, box, disclosure, heading, note, paragraph, strong } from "./widgets.js";
import { classCount, sizeOfList } from "./wording.js";

const LAYOUTS = [
  ["", "Work it out"],
  ["prefix", "Longer codes go under shorter ones (1, 11, 111)"],
  ["parents", "A column names each class's parent"],
  ["levels", "Each level has a column of its own"],
  ["paths", "A column has whole paths (Food > Fruit)"],
  ["outline", "Each class is listed under its parent"],
  ["flat", "There is only one level"],
];

async function branches(upload, options, parent) {
  const { classes, more } = await post(path("uploads", upload, "tree"), { options, parent });
  const items = classes.map((each) => element("li", {}, branch(upload, options, each)));
  return element("ul", {}, items, more > 0 && element("li", {}, aside(`and ${count(more)} more`)));
}

function branch(upload, options, entry) {
  if (!entry.children) return box("leaf", title(entry));
  const below = element("span", { className: "aside" }, `${count(entry.below)} below`);
  const node = element("details", {}, element("summary", {}, title(entry), below));
  node.ontoggle = async () => {
    if (!node.open || node.querySelector("ul")) return;
    const children = await branches(upload, options, entry.id).catch((error) => aside(error.message));
    setChildren(node, node.firstChild, children);
  };
  return node;
}

function levelCounts({ levels }) {
  const level = (size, index) => element("li", {}, strong(count(size)), ` on level ${index + 1}`);
  return levels.length > 1 && element("ul", { className: "levels" }, levels.map(level));
}

async function readingView(upload, reading) {
  const tree = element("div", { className: "class-tree", tabIndex: 0, role: "group", ariaLabel: "The code list" });
  tree.append(await branches(upload, reading.options, null));
  const first = tree.querySelector("details");
  if (first) first.open = true; // It shows that the others open too.
  return [heading(3, sizeOfList(reading)), levelCounts(reading), tree];
}

function readingOption(reading) {
  const doubts = reading.doubts.map((doubt) => element("span", { className: "doubt" }, doubt));
  const description = element("span", { className: "aside" }, reading.description);
  return { value: reading, content: [strong(sizeOfList(reading)), description, ...doubts] };
}

function ownColumnsForm({ columns, sheets, problem }, options, read) {
  const column = (chosen) => select([["", "Work it out"], ...columns], chosen);
  const controls = {
    taxonomy_sheet: select([["", "The longest"], ...sheets], options.taxonomy_sheet),
    taxonomy_encoding: select(ENCODINGS, options.taxonomy_encoding),
    taxonomy_layout: select(LAYOUTS, options.taxonomy_layout),
    taxonomy_id: column(options.taxonomy_id),
    taxonomy_name: column(options.taxonomy_name),
    taxonomy_parent: column(options.taxonomy_parent),
  };
  const levels = columnChips("Columns of levels or paths", columns, options.taxonomy_level ?? [], "Top level first.");
  const breakCycles = checkbox("Drop the links that put a class under itself", options.break_cycles);
  breakCycles.node.hidden = !(options.break_cycles || /\bcycle/.test(problem));
  function submit() {
    const chosen = Object.entries(controls).map(([name, control]) => [name, control.value]);
    const given = [...chosen, ["taxonomy_level", levels.values()]].filter(([, value]) => value.length > 0);
    return read({ ...Object.fromEntries(given), break_cycles: breakCycles.input.checked });
  }
  const fields = box(
    "fields",
    sheets.length > 1 && field("Sheet", controls.taxonomy_sheet),
    (options.taxonomy_encoding || isAboutEncoding(problem)) && field("The file's alphabet", controls.taxonomy_encoding),
    columns.length > 0 && [
      field("How it shows its levels", controls.taxonomy_layout),
      field("Column of codes", controls.taxonomy_id),
      field("Column of names", controls.taxonomy_name),
      field("Column of parents", controls.taxonomy_parent),
    ],
  );
  return form(
    submit,
    [fields, columns.length > 0 && levels.node, breakCycles.node],
    [element("button", {}, "Read it again")],
  );
}

// Calls onConfirm({upload, options}, fileName) when the user says that the list is right.
export class CodeListPicker {
  #onConfirm;
  #upload;
  #shown;
  #choices = box("stack");
  #view = box("stack");
  #ownColumns = box("");
  #zone = new DropZone("your code list", "Excel, CSV, SKOS and more, just as its publisher saved it.", {
    onChange: (upload) => this.#take(upload),
  });
  node = box("stack", this.#zone.node, this.#choices, this.#view, this.#ownColumns);

  constructor(onConfirm) {
    this.#onConfirm = onConfirm;
  }

  async #take(upload) {
    this.#upload = upload;
    this.#shown = null;
    for (const part of [this.#choices, this.#view, this.#ownColumns]) setChildren(part);
    if (upload) await this.#read({});
  }

  async #read(options) {
    const answer = await post(path("uploads", this.#upload.upload, "taxonomy"), { options });
    const { readings, problem } = answer;
    const summary = readings.length ? "Not right? Name the columns yourself" : "Say how to read it";
    const ownColumns = disclosure(
      summary,
      ownColumnsForm(answer, options, (chosen) => this.#read(chosen)),
    );
    ownColumns.open = readings.length === 0;
    setChildren(this.#ownColumns, ownColumns.querySelector("select") && ownColumns);
    setChildren(this.#view);
    if (readings.length === 0) {
      setChildren(this.#choices, Object.assign(note("bad", paragraph(problem)), { role: "alert" }));
      return;
    }
    setChildren(this.#choices, this.#readingChoices(readings));
    await this.#show(readings[0]);
    this.#view.querySelector("h3")?.focus({ preventScroll: true });
  }

  #readingChoices(readings) {
    if (readings.length === 1) {
      const { doubts } = readings[0];
      return (
        doubts.length > 0 &&
        note(
          "warn",
          doubts.map((doubt) => paragraph(doubt)),
        )
      );
    }
    const legend = "This file can be read in more than one way. Which is right?";
    const choices = radioCards(legend, readings.map(readingOption), readings[0]);
    choices.node.onchange = () => this.#show(choices.value());
    return choices.node;
  }

  async #show(reading) {
    const { upload, name } = this.#upload;
    this.#shown = reading;
    setChildren(this.#view, element("progress", { ariaLabel: "Reading" }));
    const view = await readingView(upload, reading).catch((error) => error);
    if (this.#shown !== reading) return;
    if (view instanceof Error) return setChildren(this.#view, note("bad", paragraph(view.message)));

    const confirm = () => this.#onConfirm({ upload, options: reading.options }, name);
    const question = paragraph(
      strong("Is this your list? "),
      `Check that it should have ${classCount(reading.classes)}, and open a few to see what is under them. `,
      "An unfamiliar layout is sometimes misread.",
    );
    setChildren(this.#view, view, question, actions(actionButton("Yes, this is right", confirm, "main")));
  }
}
