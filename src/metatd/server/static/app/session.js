// What every screen knows: who the user is, and the project's status, which is polled.
import { byId, request } from "../parts.js";

const POLL_MILLISECONDS = 1500;
const PATIENCE_MILLISECONDS = 10_000;
const SILENT = "metatd is slow to answer. This page keeps waiting.";
const LOST = "The connection to metatd is lost. Your saved work is safe, and this page keeps trying.";

export const session = { me: null, status: null, needsToken: false };
export const changes = new EventTarget();

let currentScreen = new AbortController();
let requestsMade = 0;
let newestShown = 0;

export const isSupervisor = () => session.me.role === "supervisor";
export const path = (...parts) => parts.map(encodeURIComponent).join("/");
export const codePath = (name, ...rest) => path("project", "taxonomies", name, ...rest);

export function withQuery(route, query = {}) {
  const reviewer = localStorage.getItem("reviewer");
  return `${route}?${new URLSearchParams(reviewer ? { ...query, reviewer } : query)}`;
}

export const get = (route, query) => request(withQuery(route, query));
export const post = (route, body = {}) => request(withQuery(route), body);

export class MissingError extends Error {}

export function codeNamed(name) {
  const code = session.status.taxonomies.find((each) => each.name === name);
  if (!code) throw new MissingError(`This project has no code called “${name ?? ""}”.`);
  return code;
}

export function batchNamed(name) {
  const batch = session.status.batches.find((each) => each.name === name);
  if (!batch) throw new MissingError(`This project has no batch called “${name ?? ""}”.`);
  return batch;
}

export const batchesWith = (name) => session.status.batches.filter((batch) => Object.hasOwn(batch.taxonomies, name));

export const announceChange = () => changes.dispatchEvent(new Event("change"));

// Calls the listener after each poll, until the user leaves the screen.
export const watch = (listener) => changes.addEventListener("change", listener, { signal: currentScreen.signal });

export const onLeave = (listener) => currentScreen.signal.addEventListener("abort", listener);

export function leaveScreen() {
  currentScreen.abort();
  currentScreen = new AbortController();
}

function showConnection(message) {
  // An alert is read out again whenever it is set.
  if (byId("connection").textContent !== message) byId("connection").textContent = message;
}

async function load(identify) {
  try {
    const me = identify || !session.me ? await get("me") : session.me;
    return { me, status: await get("project"), needsToken: false };
  } catch (error) {
    if (error.status === 401) return { me: null, status: null, needsToken: true };
    throw error;
  }
}

export async function refresh({ identify = false } = {}) {
  const ticket = ++requestsMade;
  const { token } = sessionStorage;
  const silence = setTimeout(() => showConnection(SILENT), PATIENCE_MILLISECONDS);
  let loaded;
  try {
    loaded = await load(identify);
  } catch (error) {
    // From 502 on, it is a proxy that answers.
    return showConnection(error.status && error.status < 502 ? error.message : LOST);
  } finally {
    clearTimeout(silence);
  }
  if (ticket < newestShown || token !== sessionStorage.token) return;
  newestShown = ticket;
  Object.assign(session, loaded);
  showConnection("");
  announceChange();
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export async function startPolling() {
  while (true) {
    if (!session.needsToken && !(document.hidden && session.status)) await refresh();
    await pause(POLL_MILLISECONDS);
  }
}
