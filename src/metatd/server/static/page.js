// Start-up, the keys that work everywhere, and the classify view.
import { Classes } from "./classes.js";
import { List } from "./list.js";
import { aside, byId, element, fill, modelName, newestOnly, request, showNotice } from "./parts.js";
import { showTree } from "./reasons.js";
import { Review } from "./review.js";
import { Team } from "./team.js";

let team, review, list;
let view;  // The review or the list, whichever is shown. Nothing in the classify view.
const classes = new Classes((label) => view?.choose(label));

const classify = newestOnly(
  () => {
    const text = byId("text").value;
    const cells = [...byId("fields").querySelectorAll("input")].map((input) => [input.name, input.value]);
    const row = Object.fromEntries([[byId("text").name, text], ...cells]);
    return request("classify", { text: cells.length ? row : text, explain: true });
  },
  ({ labels, status, source, explanations }) => {
    if (view) return;
    let override = "";
    if (status === "uncodable") override = "This text cannot be coded.";
    else if (source && source !== "model") override = `The ${source} gives ${labels.join(", ")}.`;
    const show = (current) => {
      showTree(explanations, { current, labels, onPick: show });
      if (override) byId("tree").prepend(element("p", {}, element("strong", {}, override), " The model alone would say:"));
    };
    showNotice("");
    show(0);
    if (!labels.length && !override && byId("text").value.trim()) byId("tree").append(aside("Nothing in the text leads to a class."));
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
  // A control that was reached by keyboard keeps its usual keys.
  const pressesControl = key === " " || (key === "enter" && target.matches("button"));
  if (pressesControl && target.matches("button:focus-visible, input:focus-visible")) return;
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
    const [info, health, models] = await Promise.all([request("info"), request("health"), request("models")]);
    const current = modelName ?? models[0].name;
    fill("model", models.map(({ name }) => element("option", { value: name, selected: name === current }, name)));
    byId("model").hidden = models.length < 2;
    const scores = info.calibrated ? "scores are probabilities" : "scores only rank";
    byId("about").textContent = `${info.classes.toLocaleString("en")} classes, ${info.method}, ${scores}`;
    byId("text").name = info.text_columns[0];
    fill("fields", (info.fields ?? []).map((name) => element("label", {}, `${name} `, element("input", { name, size: 10 }))));
    showNotice("");
    if (health.review && current === models[0].name) {
      const { reviewer } = await request(`queue?${new URLSearchParams({ reviewer: localStorage.reviewer ?? "" })}`);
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
    if (error.status !== 401) return showNotice(error.message);
    showOnly("sign-in");
    if (sessionStorage.token) showNotice("That is not the token.");
  }
}

let typingTimer;
byId("classify").oninput = () => {
  clearTimeout(typingTimer);
  typingTimer = setTimeout(classify, 120);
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
