// Slow work: the bar that shows it on every screen, and following one job to its end.
import { aside, bdi, count, element } from "../parts.js";
import { patch } from "./live.js";
import { announceChange, get, isSupervisor, path, pause, post, refresh, session } from "./session.js";
import { actionButton, box, disclosure, keyed, paragraph, strong } from "./widgets.js";

const FOLLOW_MILLISECONDS = 400;
const DISMISSALS_KEPT = 200;

// By id, the nodes in which a screen shows a job itself.
const panels = new Map();

// By request, the jobs that buttons have started, so that a second click does not start another.
const startedJobs = new Map();

export const isUnfinished = (job) => job.state === "waiting" || job.state === "running";
const warningsOf = (job) => job.messages.filter(({ level }) => level === "warning");

// Another project may later be opened at the same address, so the id is not enough.
const dismissalKey = (job) => `${job.id} ${job.at}`;
const dismissals = () => JSON.parse(localStorage.getItem("dismissedJobs") ?? "[]");

function dismiss(job) {
  localStorage.setItem("dismissedJobs", JSON.stringify([...dismissals(), dismissalKey(job)].slice(-DISMISSALS_KEPT)));
  announceChange();
}

async function cancel(job) {
  await post(path("project", "jobs", job.id, "cancel"));
  await refresh();
}

function stepOf({ state, step, done, total }) {
  if (state === "waiting") return "Waiting to start";
  return total ? `${step} (${Math.floor((100 * done) / total)}%)` : step || "Starting";
}

function warningList(job) {
  const items = warningsOf(job).map(({ text }) => element("li", {}, text));
  return items.length > 0 && element("ul", { className: "warnings" }, items);
}

function unfinishedJob(job) {
  const amount = job.total ? { max: job.total, value: job.done } : {};
  const words = box("job-words", strong(bdi(job.title)), aside(stepOf(job)));
  const cancelButton =
    isSupervisor() &&
    keyed(
      "cancel",
      actionButton("Cancel", () => cancel(job)),
    );
  return [box("job-line", words, element("progress", { ariaLabel: job.title, ...amount }), cancelButton)];
}

function finishedJob(job) {
  const words = box("job-words", strong(bdi(job.title), `: ${job.state}`), job.error && paragraph(job.error));
  return [
    box(
      "job-line",
      words,
      keyed(
        "dismiss",
        actionButton("Dismiss", () => dismiss(job)),
      ),
    ),
  ];
}

function barEntry(job) {
  const warnings = warningsOf(job).length;
  const line = isUnfinished(job) ? unfinishedJob(job) : finishedJob(job);
  const details = warnings > 1 ? disclosure(count(warnings, "warning"), warningList(job)) : warningList(job);
  return keyed(job.id, box(`job ${job.state}`, line, details));
}

export function jobBar() {
  const dismissed = dismissals();
  function belongs(job) {
    if (panels.get(job.id)?.isConnected || dismissed.includes(dismissalKey(job))) return false;
    if (job.state === "done") return isSupervisor() && warningsOf(job).length > 0;
    return job.state !== "cancelled";
  }
  return session.status.jobs.filter(belongs).map(barEntry);
}

const isUnderWay = (key) => session.status.jobs.some((job) => job.id === startedJobs.get(key) && isUnfinished(job));

// For a live part. The bar shows the job that it starts.
export function jobButton(label, route, body = {}) {
  const key = `${route} ${JSON.stringify(body)}`;
  async function start() {
    if (isUnderWay(key)) return;
    startedJobs.set(key, (await post(route, body)).id);
    await refresh();
  }
  const node = keyed(key, actionButton(isUnderWay(key) ? "Under way…" : label, start));
  node.ariaDisabled = isUnderWay(key) ? "true" : null;
  return node;
}

async function latest(job) {
  try {
    return await get(path("project", "jobs", job.id));
  } catch (error) {
    if (error.status && error.status < 500) throw error;
    return job; // The connection is lost, which the shell says. The job may well go on.
  }
}

export const jobPanel = () => element("div", { className: "job-panel" });

// Shows the job in the panel until it ends, and gives it if it succeeded. Otherwise this throws, with the job.
export async function follow(job, panel) {
  panels.set(job.id, panel);
  try {
    while (isUnfinished(job)) {
      patch(panel, [unfinishedJob(job), warningList(job)]);
      await pause(FOLLOW_MILLISECONDS);
      job = await latest(job);
    }
    if (job.state !== "done" && panel.isConnected) dismiss(job); // The screen says why.
    await refresh();
  } finally {
    panels.delete(job.id);
    patch(panel, []);
  }
  if (job.state === "done") return job;
  throw Object.assign(new Error(job.state === "cancelled" ? "It was cancelled." : job.error), { job });
}
