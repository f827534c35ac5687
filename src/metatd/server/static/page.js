// The page of `metatd serve`: signing in, and then the review screen or the classify view.
import { openClassify, prepareClassify } from "./classify.js";
import { byId, count, element, fill, modelName, request, showNotice } from "./parts.js";
import { openWorkbench } from "./workbench.js";

let reviewOptions = null; // Stays null if the service has no queue.
let screen = null;

// `mode` is "classify", or one of the review screen's.
function show(mode) {
  screen?.close();
  screen = mode === "classify" ? openClassify(keyToReview) : openWorkbench(byId("screen"), { ...reviewOptions, mode });
  byId("to-classify").hidden = mode === "classify";
  byId("from-classify").hidden = mode !== "classify";
}

function keyToReview(key) {
  const mode = reviewOptions && { r: "review", l: "list", d: "disputes" }[key];
  return mode ? () => show(mode) : undefined;
}

function askFor(form) {
  for (const id of ["sign-in", "introduction"]) byId(id).hidden = id !== form;
  if (form) byId(form).querySelector("input").focus();
}

function showModel(info, models, current) {
  fill("model", models.map(({ name }) => element("option", { value: name, selected: name === current }, name)));
  byId("model").hidden = models.length < 2;
  const scores = info.calibrated ? "scores are probabilities" : "scores only rank";
  byId("about").textContent = `${count(info.classes)} classes, ${info.method}, ${scores}`;
}

function showReviewer(reviewer) {
  byId("rename").textContent = reviewer;
  byId("rename").ariaLabel = `${reviewer}: change the reviewer`;
  byId("tools").hidden = false;
}

async function start() {
  try {
    const [info, health, models] = await Promise.all([request("info"), request("health"), request("models")]);
    const current = modelName ?? models[0].name;
    showModel(info, models, current);
    prepareClassify(info);
    showNotice("");
    if (health.review && current === models[0].name) {
      const { reviewer } = await request(`queue?${new URLSearchParams({ reviewer: localStorage.reviewer ?? "" })}`);
      if (!reviewer) return askFor("introduction");
      showReviewer(reviewer);
      // Here any third reviewer can settle a dispute.
      reviewOptions = { reviewer, multiLabel: info.multi_label, isSupervisor: true };
    }
    askFor(null);
    show(reviewOptions ? "review" : "classify");
  } catch (error) {
    if (error.status !== 401) return showNotice(error.message);
    askFor("sign-in");
    if (sessionStorage.token) showNotice("That is not the token.");
  }
}

async function download() {
  const format = byId("format").value;
  const href = URL.createObjectURL(await request(`queue/finished?format=${format}`, null, "blob"));
  element("a", { href, download: `finished.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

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
byId("rename").onclick = () => {
  localStorage.removeItem("reviewer");
  sessionStorage.removeItem("token");
  location.reload();
};
byId("model").onchange = ({ target }) => (location.search = new URLSearchParams({ model: target.value }));
byId("download").onclick = () => download().catch((error) => showNotice(error.message));
byId("to-classify").onclick = () => show("classify");
byId("from-classify").onclick = () => show("review");
start();
