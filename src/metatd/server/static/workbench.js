// The review screen, for `metatd serve --review` and for a project's batch: its layout, its views and its keys.
import { showAddress } from "./addresses.js";
import { Catalogue } from "./catalogue.js";
import { listenForKeys } from "./keys.js";
import { List } from "./list.js";
import { aside, button, byId, count, element, kbd, setChildren, showNotice } from "./parts.js";
import { Progress } from "./progress.js";
import { BatchQueues, FileQueue } from "./queues.js";
import { Review } from "./review.js";
import { Session } from "./session.js";

const RETRY_MILLISECONDS = 1500;

/**
 * Fills `container` with the screen, which has the keyboard until `close()`.
 *
 *   batch, codes   A project's batch, and the names of its codes. Without them it reviews the queue of `serve`.
 *   multiLabel     Whether a row of that queue can have several classes
 *   reviewer, isSupervisor
 *   mode           "review", "list" or "disputes"
 *   row, code      The row to review first, and the code to list or to start with
 */
export function openWorkbench(container, options) {
  const workbench = new Workbench(options);
  container.replaceChildren(workbench.node);
  const stopListening = listenForKeys(workbench.catalogue, workbench);
  workbench.setMode(options.mode ?? "review", options.row);
  return {
    close() {
      stopListening();
      workbench.close();
    },
  };
}

class Workbench {
  #work = element("section", { id: "work", ariaLabel: "Work" });
  #pause = element("section", { id: "pause", role: "status", hidden: true });
  #disputeCount = element("span", { id: "dispute-count" });
  #mode = null;
  #address = null; // Of the record that this mode starts with, if any.
  #view = null;
  #isShown = false; // Whether the view has had an answer since it was started.
  #retryTimer = null;
  #tabs;
  #views;

  constructor({ batch, codes = [""], multiLabel, reviewer, isSupervisor, code }) {
    this.batch = batch;
    this.isSupervisor = isSupervisor;
    this.listedCode = code; // A record that is opened from the list starts with this code.
    this.queues = batch ? new BatchQueues(reviewer, batch, codes) : new FileQueue(reviewer, multiLabel);
    this.session = new Session(this.queues, {
      onBusy: (isBusy) => (this.#work.ariaBusy = isBusy),
      onError: (error) => this.#showError(error),
    });
    this.review = new Review(this.session, this);
    this.list = new List(this.session, this, codes, code ?? codes[0]);
    this.progress = new Progress(!batch);
    this.catalogue = new Catalogue((label) => this.#view.choose(label));
    this.hasSeveralCodes = codes.length > 1;

    const tab = (mode, ...label) => button({ id: `to-${mode}`, onclick: () => this.setMode(mode) }, ...label);
    this.#tabs = {
      review: tab("review", "Review ", kbd("R")),
      list: tab("list", "List ", kbd("L")),
      disputes: tab("disputes", "Disputes ", this.#disputeCount, " ", kbd("D")),
    };
    this.#tabs.disputes.hidden = true;
    const tabs = element("nav", { id: "modes", ariaLabel: "Views of the review" }, Object.values(this.#tabs));
    this.#views = element("div", { id: "bench", hidden: true },
      this.#work, this.catalogue.node, this.review.view.suggestions,
    );
    this.node = element("div", { className: "workbench" },
      element("section", { id: "team", ariaLabel: "Progress" }, this.progress.node, tabs),
      this.#pause,
      this.#views,
    );
  }

  close() {
    clearTimeout(this.#retryTimer);
    this.node.remove();
  }

  setMode(mode, address) {
    if (this.session.isBusy) return;
    if (mode === "disputes" && !this.isSupervisor) mode = "review";
    if (this.#mode === "list") this.listedCode = this.list.code;
    this.#mode = mode;
    this.#address = address;
    this.#view = mode === "list" ? this.list : this.review;
    for (const [name, tab] of Object.entries(this.#tabs)) tab.ariaPressed = name === mode;
    if (mode === "disputes") this.#tabs.disputes.hidden = false;
    this.#work.replaceChildren(mode === "list" ? this.list.node : this.review.view.node);
    this.review.view.suggestions.hidden = mode === "list";
    document.activeElement.blur();
    this.#start();
  }

  #start() {
    clearTimeout(this.#retryTimer);
    this.#isShown = false;
    this.#view.start({ address: this.#address, disputes: this.#mode === "disputes" });
  }

  // A view calls this with each answer that it shows. Returns any news of the queues, as a sentence.
  showProgress(codes, address) {
    this.#isShown = true;
    this.#address = address;
    this.#pause.hidden = true;
    this.#views.hidden = false;
    this.catalogue.setInUse(false);
    this.progress.show(codes);
    const disputed = codes.reduce((sum, { progress }) => sum + progress.counts.disputed, 0);
    const hasDoubleCoding = disputed > 0 || codes.some(({ progress }) => progress.agreement);
    this.#tabs.disputes.hidden = !(this.isSupervisor && hasDoubleCoding) && this.#mode !== "disputes";
    this.#disputeCount.textContent = `(${count(disputed)})`;
    if (this.batch && this.node.isConnected) showAddress(this.batch, this.#mode, { code: this.list.code, row: address });
    return this.progress.news(codes);
  }

  // With null, there is no code to search.
  showCodeList(code) {
    this.catalogue.show(code === null ? null : this.queues.route(code, "taxonomy"), this.hasSeveralCodes && code);
  }

  #showError(error) {
    if (error.isWaiting) return this.#wait();
    showNotice(error.message);
    byId("notice").scrollIntoView({ block: "nearest" });
    // What is on screen belongs to another view or an earlier time, and must not be decided.
    if (!this.#isShown) this.#showPause("The rows did not load", button({ onclick: () => this.#start() }, "Try again"));
  }

  #wait() {
    this.#isShown = false;
    if (!this.node.isConnected) return;
    this.#retryTimer = setTimeout(() => this.#start(), RETRY_MILLISECONDS);
    if (this.#pause.hidden || !this.#pause.querySelector("progress")) {
      const bar = element("progress", { ariaLabel: "Waiting" });
      const note = aside("They will appear here by themselves. The overview shows how far the work has come.");
      this.#showPause("Getting the rows ready", bar, note);
    }
  }

  #showPause(heading, ...content) {
    const overview = this.batch && element("p", {}, element("a", { href: "#/" }, "Back to the overview"));
    setChildren(this.#pause, element("h2", {}, heading), content, overview);
    this.#pause.hidden = false;
    this.#views.hidden = true;
  }

  get takesSeveral() {
    return this.#view === this.review && this.review.takesSeveral;
  }

  actionFor(key) {
    const mode = { r: "review", l: "list", d: this.isSupervisor && "disputes" }[key];
    if (mode) return () => this.setMode(mode);
    return this.#views.hidden ? undefined : this.#view.actionFor(key);
  }
}
