// The parts of the record view that are about one code: its panel, its earlier decisions and its copies.
import { aside, bdi, button, count, element, kbd, title } from "./parts.js";

const BLIND_NOTES = {
  check: "A spot check of the machine, so its answer is hidden. Code it as you would any row.",
  double: "Coded twice: the other coder's answer is hidden.",
};
const SOURCES = {
  given: "Came with the file",
  repeat: "Decided for an identical text",
  model: "Automatic, by the model",
  rule: "Automatic, by a rule",
  index: "Automatic, by the index",
  concordance: "Automatic, by the concordance",
  blank: "No text to code",
};

// Where the label on show comes from.
function describeState(answer) {
  const { row } = answer;
  if (answer.isSaved) return answer.action === "skip" ? "Skipped" : "Saved";
  if (answer.action) return answer.action === "skip" ? "To be skipped" : "Accepted, not saved yet";
  if (answer.wasRefused) return "Your choice, not saved";
  if (answer.isChanged) return "Your choice";
  if (row.status === "disputed") return "Disputed";
  if (row.blind === "check") return "Spot check";
  if (row.decided_by) return ["Decided by ", bdi(row.decided_by)];
  if (row.source === "person") return "Decided";
  if (row.status === "open" || row.status === "half_done") {
    if (!answer.isOpen) return row.status === "open" ? "Undecided, in other hands" : "Awaits a second coder";
    return row.labels.length ? "Suggested: is it right?" : "To be coded";
  }
  return SOURCES[row.source] ?? "Automatic";
}

function chosenClasses(answer, isActive, choose) {
  if (answer.isUncodable) return "Cannot be coded";
  const labels = [...answer.chosen.values()];
  if (labels.length && isActive && answer.multiLabel) {
    const drop = (label) => button({ title: "Remove this class", onclick: () => choose(label) }, title(label), " ×");
    return labels.map(drop);
  }
  if (labels.length) return labels.map(title);
  const isUncodable = !answer.isChanged && ["decided", "uncodable", "given"].includes(answer.row.status);
  if (isUncodable) return "Cannot be coded";
  return aside(isActive ? "Choose a suggestion, or search the code list." : "No class yet");
}

export function codePanel(answer, isActive, hasSeveral, { choose, activate }) {
  const labels = element("div", { className: "labels" }, chosenClasses(answer, isActive, choose));
  if (isActive) Object.assign(labels, { id: "chosen", ariaLive: "polite" });
  const name = hasSeveral ? button({ className: "name", ariaPressed: isActive }, bdi(answer.name)) : null;
  const panel = element("div", { className: "code", onclick: () => isActive || activate(answer) },
    name ?? (answer.name && element("span", { className: "name" }, bdi(answer.name))),
    labels,
    element("span", { className: "aside state" }, describeState(answer)),
  );
  panel.classList.toggle("active", isActive);
  panel.classList.toggle("pending", answer.needsAction);
  return panel;
}

export const blindNote = (row) => BLIND_NOTES[row.blind];

const classList = (labels) => (labels.length ? labels.flatMap((label) => [title(label), " "]) : ["uncodable "]);

function pastDecision({ reviewer, action, labels, comment }) {
  const what = action === "skip" ? " skipped it " : [": ", ...classList(labels)];
  return element("p", {}, bdi(reviewer || "Someone"), what, comment && element("q", { dir: "auto" }, comment));
}

export function pastDecisions({ given, history }) {
  return [given.length > 0 && element("p", {}, "Coded as ", classList(given)), ...history.map(pastDecision)];
}

function copyItem(answer, copy) {
  const box = element("input", { type: "checkbox", checked: answer.includes(copy) });
  box.onchange = () => answer.include(copy, box.checked);
  const wording = [bdi(copy.text), copy.count > 1 && ` × ${copy.count}`];
  const what = copy.identical ? count(copy.count, "identical row") : wording;
  const ids = [" (id ", bdi(copy.ids.join(", ")), copy.rows.length > copy.ids.length ? ", …)" : ")"];
  const labels = copy.labels.flatMap((label) => [" ", title(label)]);
  const details = element("span", { className: "aside" }, copy.ids.length > 0 && ids, labels);
  return element("label", {}, box, " ", what, details);
}

// The other rows that a decision about this one answers too.
export function copyList(answer) {
  const { repeats, copies } = answer.row;
  const hint = element("span", { className: "keys" }, " (", kbd("N"), " leaves them out)");
  return [
    repeats > 1 && aside(`Your decision also answers ${count(repeats - 1, "identical row")}.`),
    copies.length > 0 && aside("Decided with it", hint, ":"),
    ...copies.map((copy) => copyItem(answer, copy)),
  ];
}
