// The classify view's suggestions in the tree, and the figures behind them.
import { byId, element, score, title } from "./parts.js";

const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;
const line = (...children) => element("div", { className: "line" }, ...children);

export function showTree(explanations, { current, labels, onPick }) {
  const top = new Map();
  explanations.forEach((explanation, rank) => {
    let level = top;
    let node;
    for (const step of explanation.path) {
      if (!level.has(step.id)) level.set(step.id, { step, below: new Map() });
      node = level.get(step.id);
      level = node.below;
    }
    Object.assign(node, { explanation, rank });
  });
  const row = ({ step, explanation, rank }) => {
    if (!explanation) return element("div", { className: "line above" }, title(step), score(step.score));
    const className = `line${rank === current ? " current" : ""}${labels.includes(step.id) ? " given" : ""}`;
    const onclick = () => onPick(rank);
    return element("button", { type: "button", className, onclick }, title(step), score(explanation.score));
  };
  const list = (level) =>
    element("ul", {}, [...level.values()].map((node) => element("li", {}, row(node), node.below.size > 0 && list(node.below))));
  byId("tree").replaceChildren(list(top));
  byId("suggestions-title").hidden = !explanations.length;
  showReasons(explanations[current]);
}

function words(shares) {
  const strong = Object.entries(shares).filter(([, share]) => Math.abs(share) >= 0.005);
  const shown = strong.sort((a, b) => Math.abs(b[1]) - Math.abs(a[1])).slice(0, 5).sort((a, b) => b[1] - a[1]);
  const chip = ([word, share]) => element("span", { className: share < 0 ? "against" : "" }, element("bdi", {}, word), ` ${signed(share)}`);
  return shown.length > 0 && element("div", { className: "words" }, shown.map(chip));
}

function evidence(reasons) {
  const totals = new Map();
  for (const { kind, contribution } of reasons) totals.set(kind, (totals.get(kind) ?? 0) + contribution);
  const largest = Math.max(1, ...[...totals.values()].map(Math.abs));
  return [...totals].sort((a, b) => b[1] - a[1]).map(([kind, total]) => {
    const bar = element("span", { className: total < 0 ? "against" : "" });
    bar.style.width = `${(50 * Math.abs(total)) / largest}%`;
    const cells = [["grow", kind], ["meter", bar], ["score", signed(total)]];
    return line(cells.map(([className, content]) => element("span", { className }, content)));
  });
}

function showReasons(explanation) {
  byId("reasons").hidden = !explanation;
  if (!explanation) return;
  const section = (heading, rows) => rows.length > 0 && element("div", {}, element("h3", {}, heading), rows);
  const example = ({ text, labels }) => line(element("bdi", { className: "grow" }, text), element("code", {}, labels.join(", ")));
  const phrase = ({ before, text, after, precision }) =>
    line(element("bdi", { className: "grow" }, before, element("mark", {}, text), after), score(precision));
  byId("reasons").replaceChildren(element("div", {},
    element("h2", {}, title(explanation), score(explanation.score)),
    section("The words that decided each step", explanation.path.flatMap((step) => [line(title(step), score(step.score)), words(step.words)])),
    section("Key phrases, with the share of their texts that have this class", (explanation.phrases ?? []).map(phrase)),
    section("Evidence, in log-odds", evidence(explanation.evidence)),
    section("Runner-up", explanation.runner_up ? [line(title(explanation.runner_up), score(explanation.runner_up.score))] : []),
    section("Similar training texts", explanation.examples.map(example)),
  ));
}
