// Start-up, the classify mode, and the taxonomy search.
import { aside, ask, byId, element, newestOnly, showTree, tell, title } from "./parts.js";
import { Review } from "./review.js";

let review = null;
const reviewing = () => !byId("review").hidden;

const classify = newestOnly(
  (text = byId("text").value) => ask("classify", { text, explain: true }),
  ({ labels, explanations }) => {
    if (reviewing()) return;
    const show = (current) => showTree(explanations, { current, given: labels, onPick: show });
    tell("");
    show(0);
    if (!labels.length && byId("text").value.trim()) byId("tree").append(aside("Nothing in the text leads to a class."));
  },
);

function result(found) {
  const label = title(found);
  if (found.path?.length) {
    label.append(element("div", { className: "aside" }, found.path.map((up) => up.name || up.id).join(" › ")));
  }
  const onclick = () => {
    if (reviewing()) {
      review.choose(found);
      document.activeElement.blur();
    }
    open(found.id);
  };
  return element("button", { type: "button", className: "line", onclick }, label);
}

const showFound = (rows) => byId("found").replaceChildren(...rows);

const open = newestOnly(
  (id) => ask(`taxonomy/${encodeURIComponent(id)}`),
  (found) => showFound([
    ...found.path.map(result),
    element("div", { className: "line current given" }, title(found)),
    ...[...found.synonyms, ...found.notes].slice(0, 8).map(aside),
    element("ul", {}, element("li", {}, element("ul", {}, found.children.slice(0, 500).map((child) => element("li", {}, result(child)))))),
  ]),
);

const search = newestOnly(
  () => ask(`taxonomy?q=${encodeURIComponent(byId("query").value)}`),
  (found) => showFound(found.length ? found.map(result) : [aside("No class has these words.")]),
);

async function onCatalogueKey(event) {
  const buttons = [byId("query"), ...byId("found").querySelectorAll("button")];
  const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (move) {
    event.preventDefault();
    buttons[buttons.indexOf(document.activeElement) + move]?.focus();
  } else if (event.key === "Escape") {
    document.activeElement.blur();
  } else if (event.key === "Enter" && event.target === byId("query") && !event.isComposing) {
    await search();
    byId("found").querySelector("button")?.click();
  }
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("form, textarea")) return;
  if (event.target.closest("#catalogue")) return onCatalogueKey(event);
  if (event.key === "/") {
    event.preventDefault();
    byId("query").focus();
    byId("query").select();
  } else if (reviewing() && !(event.key === "Enter" && event.target.matches("button:focus-visible"))) {
    review.onKey(event);
  }
}

function setMode(mode) {
  for (const name of ["review", "classify"]) {
    byId(name).hidden = name !== mode;
    byId(`to-${name}`).ariaPressed = name === mode;
  }
  document.activeElement.blur();
  if (mode === "review") return review.start();
  byId("text").focus();
  classify();
}

async function start() {
  try {
    const [info, health] = await Promise.all([ask("info"), ask("health")]);
    const scores = info.calibrated ? "scores are probabilities" : "scores only rank";
    byId("about").textContent = `${info.classes.toLocaleString("en")} classes, ${info.method}, ${scores}`;
    review = health.review ? new Review(info.multi_label) : null;
    byId("modes").hidden = !review;
    byId("sign-in").hidden = true;
    document.querySelector("main").hidden = false;
    tell("");
    setMode(review ? "review" : "classify");
    search();
  } catch (error) {
    byId("sign-in").hidden = error.status !== 401;
    if (error.status !== 401) tell(error.message);
    else if (sessionStorage.token) tell("That is not the token.");
  }
}

let pause;
byId("text").oninput = () => {
  clearTimeout(pause);
  pause = setTimeout(classify, 120);
};
byId("query").oninput = () => search();
byId("to-review").onclick = () => setMode("review");
byId("to-classify").onclick = () => setMode("classify");
byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.token = byId("token").value.replace(/[^!-~]/g, "");
  start();
};
document.onkeydown = onKey;
// After a click, Enter should accept the row, not press that button again.
document.onclick = (event) => event.detail && event.target.closest("button")?.blur();
start();
