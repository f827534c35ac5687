// Start-up, the keys that work everywhere, and the classify view.
import { Classes } from "./classes.js";
import { List } from "./list.js";
import { aside, ask, byId, element, fill, modelName, newestOnly, tell } from "./parts.js";
import { showTree } from "./reasons.js";
import { Review } from "./review.js";
import { Team } from "./team.js";

let team, review, list, view;
const classes = new Classes((found) => view?.choose(found));

const classify = newestOnly(
  () => {
    const text = byId("text").value;
    const cells = [...byId("fields").querySelectorAll("input")].map((input) => [input.name, input.value]);
    return ask("classify", { text: cells.length ? Object.fromEntries([[byId("text").name, text], ...cells]) : text, explain: true });
  },
  ({ labels, status, source, explanations }) => {
    if (view) return;
    const settled = status === "uncodable" ? "This text cannot be coded." : source && source !== "model" && `The ${source} gives ${labels.join(", ")}.`;
    const show = (current) => {
      showTree(explanations, { current, given: labels, onPick: show });
      if (settled) byId("tree").prepend(element("p", {}, element("strong", {}, settled), " The model alone would say:"));
    };
    tell("");
    show(0);
    if (!labels.length && !settled && byId("text").value.trim()) byId("tree").append(aside("Nothing in the text leads to a class."));
  },
);

function setMode(mode, key) {
  if (team?.busy) return;
  view = { review, disputes: review, list }[mode];
  for (const name of ["review", "list", "disputes", "classify"]) byId(`to-${name}`).ariaPressed = name === mode;
  byId("review").hidden = !view || view !== review;
  byId("list").hidden = mode !== "list";
  byId("classify").hidden = mode !== "classify";
  byId("reasons").hidden = true;
  document.activeElement.blur();
  if (review) review.disputes = mode === "disputes";
  if (view) return view.start(key);
  byId("text").focus();
  classify();
}

function onKey(event) {
  const { target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (target.closest("#catalogue")) return classes.onKey(event);
  if (target.matches("textarea, select, input:not([type=checkbox])")) {
    if (event.key === "Escape" || (event.key === "Enter" && target.id === "comment")) target.blur();
    return;
  }
  const key = event.key.toLowerCase();
  if (target.matches("button:focus-visible, input:focus-visible") && (key === " " || (key === "enter" && target.matches("button")))) return;
  const everywhere = {
    "/": () => byId("query").select(),
    t: () => classes.browse(),
    ...(team && { r: () => setMode("review"), l: () => setMode("list"), d: () => setMode("disputes") }),
  };
  const action = view?.action(key) ?? everywhere[key];
  if (!action || byId("bench").hidden) return;
  event.preventDefault();
  if (!event.repeat || key === "arrowdown" || key === "arrowup") action();
}

function showOnly(form) {
  for (const id of ["sign-in", "introduction", "bench"]) byId(id).hidden = id !== form;
  byId("modes").hidden = form !== "bench" || !team;
  if (form !== "bench") byId(form).querySelector("input").focus();
}

async function start() {
  try {
    const [info, health, models] = await Promise.all([ask("info"), ask("health"), ask("models")]);
    const current = modelName ?? models[0].name;
    fill("model", models.map(({ name }) => element("option", { value: name, selected: name === current }, name)));
    byId("model").hidden = models.length < 2;
    const scores = info.calibrated ? "scores are probabilities" : "scores only rank";
    byId("about").textContent = `${info.classes.toLocaleString("en")} classes, ${info.method}, ${scores}`;
    byId("text").name = info.text_columns[0];
    fill("fields", (info.fields ?? []).map((name) => element("label", {}, `${name} `, element("input", { name, size: 10 }))));
    tell("");
    if (health.review && current === models[0].name) {
      const { reviewer } = await ask(`queue?${new URLSearchParams({ reviewer: localStorage.reviewer ?? "" })}`);
      if (!reviewer) return showOnly("introduction");
      team = new Team(reviewer);
      review = new Review(team, info.multi_label);
      list = new List(team, info.multi_label, (key) => setMode("review", key));
    }
    byId("team").hidden = !team;
    showOnly("bench");
    setMode(team ? "review" : "classify");
    classes.search();
  } catch (error) {
    if (error.status !== 401) return tell(error.message);
    showOnly("sign-in");
    if (sessionStorage.token) tell("That is not the token.");
  }
}

let pause;
byId("classify").oninput = () => {
  clearTimeout(pause);
  pause = setTimeout(classify, 120);
};
for (const mode of ["review", "list", "disputes", "classify"]) byId(`to-${mode}`).onclick = () => setMode(mode);
byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.token = byId("token").value.replace(/[^!-~]/g, "");
  start();
};
byId("introduction").onsubmit = (event) => {
  event.preventDefault();
  localStorage.reviewer = byId("name").value;
  start();
};
byId("model").onchange = ({ target }) => (location.search = new URLSearchParams({ model: target.value }));
byId("rename").onclick = () => {
  localStorage.removeItem("reviewer");
  sessionStorage.removeItem("token");
  location.reload();
};
document.onkeydown = onKey;
// After a click, Enter should accept the row, not press that button again.
document.onclick = (event) => event.detail && event.target.closest("button")?.blur();
start();
