// The shell: who is signed in, the menu, and which screen an address shows.
import { byId, element, showNotice } from "../parts.js";
import { showAddBatch } from "./add-batch.js";
import { address, addressParts } from "./addresses.js";
import { showAudit } from "./audit.js";
import { showCode } from "./code.js";
import { closeDialogs } from "./dialogs.js";
import { showEdition } from "./edition.js";
import { showHistory } from "./history.js";
import { jobBar } from "./jobs.js";
import { patch } from "./live.js";
import { showOverview } from "./overview.js";
import { showChoosePrecision } from "./precision.js";
import { showDisputes, showList, showReview } from "./review.js";
import { changes, isSupervisor, leaveScreen, refresh, session, startPolling } from "./session.js";
import { showName, showSignIn, takeTokenFromAddress } from "./sign-in.js";
import { showStart } from "./start.js";
import { showTeam } from "./team.js";
import { showTotals } from "./totals.js";
import { deadEnd, keyed } from "./widgets.js";

// By the first part of the address. Each takes the screen's node and the other parts.
const SCREENS = new Map([
  ["", showOverview],
  ["review", showReview],
  ["list", showList],
  ["history", showHistory],
  ["code", showCode],
  ["name", showName],
]);
const SUPERVISOR_SCREENS = new Map([
  ["start", showStart],
  ["add-code", showStart],
  ["add-batch", showAddBatch],
  ["precision", showChoosePrecision],
  ["disputes", showDisputes],
  ["audit", showAudit],
  ["totals", showTotals],
  ["edition", showEdition],
  ["team", showTeam],
]);

let shownIdentity = null;

function fillScreen(screen) {
  if (session.needsToken) return showSignIn(screen);
  if (!session.me.name) return showName(screen);
  const [name, ...parameters] = addressParts();
  if (SUPERVISOR_SCREENS.has(name) && !isSupervisor()) throw new Error("Only a supervisor can open this page.");
  const show = SCREENS.get(name) ?? SUPERVISOR_SCREENS.get(name);
  if (!show) throw new Error("There is no page at this address.");
  return show(screen, ...parameters);
}

async function showScreen() {
  leaveScreen();
  showNotice("");
  const screen = element("div", { className: "page" });
  byId("screen").replaceChildren(screen);
  showMenu();
  try {
    await fillScreen(screen);
  } catch (error) {
    screen.className = "page";
    screen.replaceChildren(deadEnd(error.message));
  }
  if (!screen.isConnected) return;

  const heading = screen.querySelector("h1");
  document.title = [heading?.textContent, "metatd"].filter(Boolean).join(" · ");
  scrollTo(0, 0);
  // A screen reader then starts at the new screen, and so does the Tab key.
  if (!screen.contains(document.activeElement)) heading?.focus({ preventScroll: true });
}

function menuLink(label, name) {
  const ariaCurrent = addressParts()[0] === name ? "page" : null;
  return keyed(name, element("a", { href: address(name), ariaCurrent }, label));
}

function showMenu() {
  const { me, status, needsToken } = session;
  const isIn = !needsToken && Boolean(me?.name);
  byId("project-name").textContent = isIn ? status.name : "";
  patch(byId("menu"), [
    isIn && menuLink("Overview", ""),
    isIn && status.batches.length > 0 && menuLink("Find a record", "history"),
    isIn && isSupervisor() && menuLink("Team", "team"),
    isIn && menuLink(element("bdi", { className: "person" }, me.name), "name"),
  ]);
  patch(byId("job-bar"), isIn ? jobBar() : []);
}

// Polling leaves the screen alone, unless somebody else is now using it.
function onChange() {
  const identity = JSON.stringify([session.needsToken, session.me?.name, session.me?.role]);
  if (identity === shownIdentity) return showMenu();
  shownIdentity = identity;
  showScreen();
}

async function onNewAddress() {
  closeDialogs();
  if (takeTokenFromAddress()) {
    shownIdentity = null;
    await refresh({ identify: true });
  } else if (shownIdentity) {
    await showScreen();
  }
}

// A file that misses its target would otherwise be opened in place of the app.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}
addEventListener("hashchange", onNewAddress);
changes.addEventListener("change", onChange);
takeTokenFromAddress();
startPolling();
