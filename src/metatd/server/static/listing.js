// The list's filters and its table. list.js says what they do.
import { bdi, button, element, kbd, percent, setChildren, title } from "./parts.js";

const PLAIN_WORDS = {
  "": "any",
  open: "to review",
  half_done: "awaits a second coder",
  auto: "automatic",
  uncodable: "cannot be coded",
  given: "came with the file",
  repeat: "an identical text",
  blank: "no text",
};
const plainly = (name) => PLAIN_WORDS[name] ?? name;

export class Filters {
  #fields = {
    text: element("input", { id: "filter-text", type: "search", maxLength: 200, autocomplete: "off" }),
    status: element("select", { id: "filter-status" }),
    class: element("input", { id: "filter-class", maxLength: 2000, size: 8, autocomplete: "off" }),
    source: element("select", { id: "filter-source" }),
  };

  constructor(onChange) {
    this.onChange = onChange;
    const fields = this.#fields;
    this.node = element("form", { id: "filters", className: "actions" },
      element("label", {}, "Text ", kbd("F"), fields.text),
      element("label", {}, "Status", fields.status),
      element("label", {}, "Class", fields.class),
      element("label", {}, "Source", fields.source),
      element("button", { hidden: true }, "Filter"),
    );
    // Half of a class's id is no class, so that field waits until it is left.
    this.node.oninput = ({ target }) => target !== fields.class && onChange();
    fields.class.onchange = onChange;
    this.node.onsubmit = (event) => {
      event.preventDefault();
      document.activeElement.blur();
    };
  }

  get values() {
    return Object.fromEntries(Object.entries(this.#fields).map(([name, field]) => [name, field.value.trim()]));
  }

  offer({ counts, sources }) {
    const { status, source } = this.#fields;
    const options = (values) => ["", ...values].map((value) => element("option", { value }, plainly(value)));
    if (!status.length) setChildren(status, options(Object.keys(counts)));
    if (!source.length) setChildren(source, options(sources));
  }

  // Another code has other classes and sources.
  forgetCode() {
    this.#fields.class.value = "";
    setChildren(this.#fields.source);
  }

  setClass(id) {
    this.#fields.class.value = id;
    this.onChange();
  }

  focus() {
    this.#fields.text.focus();
    this.#fields.text.select();
  }
}

const cell = (content, className = "") => element("td", { className }, content);

export function rowTable({ rows, progress }, { cursor, selected, toggle, open }) {
  const hasIds = rows.some((row) => row.id && row.id !== String(row.row));
  const columns = hasIds ? ["Id", ...progress.columns] : progress.columns;
  const headings = ["Select", "Row", ...columns, "Class", "Score", "Status", "Source"];

  function line(row, position) {
    const box = element("input", { type: "checkbox", ariaLabel: `Select row ${row.row}`, checked: selected.has(row) });
    box.onchange = () => toggle(row);
    const isUncodable = row.status === "decided" && !row.labels.length;
    const status = plainly(isUncodable ? "uncodable" : row.status);
    const source = row.decided_by || (row.source !== row.status && row.source && plainly(row.source));
    const number = row.repeats > 1 ? `${row.row} (× ${row.repeats})` : String(row.row);
    return element("tr", { className: position === cursor ? "current" : "" },
      cell(box),
      cell(button({ onclick: () => open(row) }, number)),
      hasIds && cell(row.id),
      row.cells.map((text) => cell(bdi(text), "cell")),
      cell(row.labels.map((label) => element("div", {}, title(label))), "classes"),
      cell(row.score !== null && percent(row.score)),
      cell(status),
      cell(source && bdi(source)),
    );
  }

  return [
    element("thead", {}, element("tr", {}, headings.map((heading) => element("th", { scope: "col" }, heading)))),
    element("tbody", {}, rows.map(line)),
  ];
}
