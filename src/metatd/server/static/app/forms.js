// Labelled controls, and a form that shows why it was refused.
import { aside, bdi, element, setChildren } from "../parts.js";
import { actions, box, paragraph } from "./widgets.js";

let idsGiven = 0;
const newId = () => `control-${++idsGiven}`;

export function field(label, control, hint) {
  control.id = newId();
  const help = hint && Object.assign(aside(hint), { id: newId() });
  if (help) control.setAttribute("aria-describedby", help.id);
  return box("field", element("label", { htmlFor: control.id }, label), control, help);
}

export function textInput(value = "", properties = {}) {
  return element("input", { value, required: true, maxLength: 100, autocomplete: "off", dir: "auto", ...properties });
}

// Each option is a value, or a pair of a value and its label.
export function select(options, chosen) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  const toOption = ([value, label]) => element("option", { value, selected: value === chosen }, label);
  return element("select", {}, pairs.map(toOption));
}

export function checkbox(label, checked = false) {
  const input = element("input", { type: "checkbox", checked });
  return { node: element("label", { className: "check" }, input, element("span", {}, label)), input };
}

export function fieldset(legend, ...children) {
  return element("fieldset", {}, element("legend", {}, legend), ...children);
}

// Any number of columns. They are given in the order in which they were ticked.
export function columnChips(legend, columns, ticked, hint) {
  let chosen = ticked.filter((name) => columns.includes(name));
  function chip(name) {
    const input = element("input", { type: "checkbox", checked: chosen.includes(name) });
    input.onchange = () => (chosen = input.checked ? [...chosen, name] : chosen.filter((each) => each !== name));
    return element("label", { className: "chip" }, input, bdi(name));
  }
  return { node: fieldset(legend, box("chips", columns.map(chip)), hint && aside(hint)), values: () => chosen };
}

// One of several large options, each {value, content}.
export function radioCards(legend, options, chosen) {
  const name = newId();
  const inputs = options.map(({ value }) => element("input", { type: "radio", name, checked: value === chosen }));
  const labels = options.map(({ content }, index) => {
    return element("label", { className: "option" }, inputs[index], element("span", {}, content));
  });
  const value = () => options[inputs.findIndex((input) => input.checked)]?.value;
  return { node: fieldset(legend, box("options", labels)), value };
}

export const submitButton = (label) => element("button", { className: "main" }, label);

// If submit() throws, the message appears above the buttons, with the error's `remedy` button if it has one.
export function form(submit, children, buttons) {
  const problem = element("div", { className: "note bad", role: "alert", tabIndex: -1 });
  const node = element("form", { className: "stack" }, children, problem, actions(buttons));
  let isBusy = false;
  node.onsubmit = async (event) => {
    event.preventDefault();
    if (isBusy) return;
    isBusy = true;
    setChildren(problem);
    try {
      await submit();
    } catch (error) {
      setChildren(problem, paragraph(error.message), error.remedy && actions(error.remedy));
      problem.focus();
    } finally {
      isBusy = false;
    }
  };
  return node;
}
