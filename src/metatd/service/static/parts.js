// The pieces that both modes share. Users' text only ever enters the page as text nodes.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter((child) => child || child === 0));
  return made;
}

export const tell = (message) => (byId("notice").textContent = message);

export async function ask(route, body) {
  const headers = { "Content-Type": "application/json" };
  if (sessionStorage.token) headers.Authorization = `Bearer ${sessionStorage.token}`;
  const request = body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers };
  const response = await fetch(route, request).catch(() => {
    throw new Error("The service does not answer.");
  });
  if (response.ok) return response.json();
  const { detail } = await response.json().catch(() => ({ detail: response.statusText }));
  throw Object.assign(new Error(detail), { status: response.status });
}

// Wraps requests of which only the newest matters.
export function newestOnly(fetching, showing) {
  let newest = 0;
  return async (...given) => {
    const own = ++newest;
    try {
      const result = await fetching(...given);
      if (own === newest) showing(result);
    } catch (error) {
      if (own === newest) tell(error.message);
    }
  };
}

export function title({ id, name }) {
  // In a taxonomy of paths, the id would only repeat the names above it.
  const code = !(name && id.endsWith(name)) && element("code", {}, id);
  return element("span", { className: "grow" }, code, " ", element("bdi", {}, name));
}

const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;
const score = (value) => element("span", { className: "score" }, `${(100 * value).toFixed(value < 0.1 ? 1 : 0)}%`);
const line = (...children) => element("div", { className: "line" }, ...children);
export const aside = (text) => element("p", { className: "aside" }, text);

export function showTree(explanations, { current, given, onPick, numbered }) {
  const top = new Map();
  explanations.forEach((explanation, place) => {
    let level = top;
    let node;
    for (const step of explanation.path) {
      if (!level.has(step.id)) level.set(step.id, { step, below: new Map() });
      node = level.get(step.id);
      level = node.below;
    }
    Object.assign(node, { explanation, place });
  });
  const row = ({ step, explanation, place }) => {
    if (!explanation) return element("div", { className: "line above" }, title(step), score(step.score));
    const className = `line${place === current ? " current" : ""}${given.includes(step.id) ? " given" : ""}`;
    const key = numbered && place < 9 && element("kbd", {}, String(place + 1));
    const onclick = () => onPick(place);
    return element("button", { type: "button", className, onclick }, key, title(step), score(explanation.score));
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

function showReasons(why) {
  byId("reasons").hidden = !why;
  if (!why) return;
  const part = (heading, rows) => rows.length > 0 && element("div", {}, element("h3", {}, heading), rows);
  const example = ({ text, labels }) => line(element("bdi", { className: "grow" }, text), element("code", {}, labels.join(", ")));
  byId("reasons").replaceChildren(element("div", {},
    element("h2", {}, title(why), score(why.score)),
    part("The words that decided each step", why.path.flatMap((step) => [line(title(step), score(step.score)), words(step.words)])),
    part("Evidence, in log-odds", evidence(why.evidence)),
    part("Runner-up", why.runner_up ? [line(title(why.runner_up), score(why.runner_up.score))] : []),
    part("Similar training texts", why.examples.map(example)),
  ));
}
