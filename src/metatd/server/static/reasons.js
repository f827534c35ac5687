// The classify view's suggestions in the tree, and the figures behind them.
import { bdi, button, byId, element, fill, score, title } from "./parts.js";

const WORDS_SHOWN = 5;

const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;
const line = (...children) => element("div", { className: "line" }, ...children);
const scoredLine = (item) => line(title(item), score(item.score));

// Joins the suggestions' paths where they share classes. Each level is a map from ids to nodes.
function treeOf(explanations) {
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
  return top;
}

export function showTree(explanations, { current, labels, onPick }) {
  function row({ step, explanation, rank }) {
    if (!explanation) return element("div", { className: "line above" }, title(step), score(step.score));
    const className = `line${rank === current ? " current" : ""}${labels.includes(step.id) ? " given" : ""}`;
    return button({ className, onclick: () => onPick(rank) }, title(step), score(explanation.score));
  }
  function list(level) {
    const item = (node) => element("li", {}, row(node), node.below.size > 0 && list(node.below));
    return element("ul", {}, [...level.values()].map(item));
  }
  fill("tree", list(treeOf(explanations)));
  byId("suggestions-title").hidden = !explanations.length;
  showReasons(explanations[current]);
}

function words(shares) {
  const shown = Object.entries(shares)
    .filter(([, share]) => Math.abs(share) >= 0.005)
    .sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]))
    .slice(0, WORDS_SHOWN)
    .sort((a, b) => b[1] - a[1]);
  const chip = ([word, share]) =>
    element("span", { className: share < 0 ? "against" : "" }, bdi(word), ` ${signed(share)}`);
  return shown.length > 0 && element("div", { className: "words" }, shown.map(chip));
}

function evidence(reasons) {
  const totals = new Map();
  for (const { kind, contribution } of reasons) totals.set(kind, (totals.get(kind) ?? 0) + contribution);
  const largest = Math.max(1, ...[...totals.values()].map(Math.abs));
  return [...totals].sort((a, b) => b[1] - a[1]).map(([kind, total]) => {
    const bar = element("span", { className: total < 0 ? "against" : "" });
    bar.style.width = `${(50 * Math.abs(total)) / largest}%`;
    return line(
      element("span", { className: "grow" }, kind),
      element("span", { className: "meter" }, bar),
      element("span", { className: "score" }, signed(total)),
    );
  });
}

function example({ text, labels }) {
  return line(element("bdi", { className: "grow" }, text), element("code", {}, labels.join(", ")));
}

function phrase({ before, text, after, precision }) {
  return line(element("bdi", { className: "grow" }, before, element("mark", {}, text), after), score(precision));
}

function showReasons(explanation) {
  byId("reasons").hidden = !explanation;
  if (!explanation) return;
  const { path, phrases, runner_up, examples } = explanation;
  const part = (heading, rows) => rows.length > 0 && element("div", {}, element("h3", {}, heading), rows);
  fill("reasons",
    element("h2", {}, title(explanation), score(explanation.score)),
    part("The words that decided each step", path.flatMap((step) => [scoredLine(step), words(step.words)])),
    part("Key phrases, with the share of their texts that have this class", (phrases ?? []).map(phrase)),
    part("Evidence, in log-odds", evidence(explanation.evidence)),
    part("Runner-up", runner_up ? [scoredLine(runner_up)] : []),
    part("Similar training texts", examples.map(example)),
  );
}
