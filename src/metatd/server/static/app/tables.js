// Tables that scroll sideways on a narrow screen.
import { aside, element, title } from "../parts.js";
import { box } from "./widgets.js";

// A heading is a text, or {text, isNumber, tags}. A row is a list of cells.
export function table(label, headings, rows) {
  const columns = headings.map((each) => (typeof each === "string" ? { text: each } : each));
  const classOf = ({ isNumber, tags }) => [isNumber && "number", tags?.length && "picked"].filter(Boolean).join(" ");
  const headCell = (column) => element("th", { scope: "col", className: classOf(column) }, column.text, column.tags);
  const cell = (value, index) => element("td", { className: classOf(columns[index]), dir: "auto" }, value);
  const head = element("thead", {}, element("tr", {}, columns.map(headCell)));
  const body = element(
    "tbody",
    {},
    rows.map((cells) => element("tr", {}, cells.map(cell))),
  );
  const scroller = { className: "table", tabIndex: 0, role: "group", ariaLabel: label };
  return element("div", scroller, element("table", {}, head, body));
}

export const numbers = (text) => ({ text, isNumber: true });

export function classList(classes, ifEmpty = "No code") {
  return classes.length ? classes.map((each) => box("", title(each))) : [aside(ifEmpty)];
}
