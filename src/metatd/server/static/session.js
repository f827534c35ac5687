// What the record view and the list share: one action at a time, and the reviewer's steps, which can be undone.
import { count, listOf, showNotice } from "./parts.js";

// By reviewer and batch. They outlast the screen, so that Undo and Back still work after a look at another page.
const memories = new Map();

// All that one Undo takes back: the decisions about one record, or about a selection of the list.
export class Step {
  saves = [];

  constructor(address) {
    this.address = address;
  }
}

export class Session {
  isBusy = false;
  #steps;

  constructor(queues, { onBusy, onError }) {
    this.queues = queues;
    this.onBusy = onBusy;
    this.onError = onError;
    const key = JSON.stringify([queues.reviewer, queues.batch]);
    if (!memories.has(key)) memories.set(key, { steps: [], visited: [], leftOut: new Set() });
    const memory = memories.get(key);
    this.#steps = memory.steps;
    this.visited = memory.visited; // The addresses of the records that were settled, for Back.
    this.leftOut = memory.leftOut; // Copies stay unticked when their row is shown again.
  }

  // A key pressed while a record is on its way must not decide a record that no one has seen.
  async run(work) {
    if (this.isBusy) return;
    this.#setBusy(true);
    showNotice("");
    try {
      await work();
    } catch (error) {
      this.onError(error);
    } finally {
      this.#setBusy(false);
    }
  }

  #setBusy(isBusy) {
    this.isBusy = isBusy;
    this.onBusy(isBusy);
  }

  get canUndo() {
    return this.#steps.length > 0;
  }

  // Returns once the decision is on disk, with how many of its rows were saved and how many were left as they stood.
  async decide(step, code, decision) {
    const { batch, left } = await this.queues.decide(code, decision);
    if (batch) {
      step.saves.push({ code, batch });
      if (!this.#steps.includes(step)) this.#steps.push(step);
    }
    return { saved: decision.rows.length - left, left };
  }

  // Takes back the latest step. If that fails halfway, the rest of the step stays for the next Undo.
  async undo() {
    const step = this.#steps.at(-1);
    const undone = new Set();
    let rows = 0;
    try {
      while (step.saves.length) {
        const { code, batch } = step.saves.at(-1);
        rows += (await this.queues.undo(code, batch)).keys.length;
        undone.add(code);
        step.saves.pop();
      }
    } catch (error) {
      // A refusal will not change, and must not bar the way to earlier steps.
      const { code } = error.status === 409 ? step.saves.pop() : step.saves.at(-1);
      const outcome = undone.size ? `Took back ${listOf(undone)}, but not ${code}.` : "Not taken back.";
      throw new Error(`${outcome} ${error.message}`);
    } finally {
      if (!step.saves.length) this.#steps.pop();
    }
    const what = undone.size > 1 ? listOf([...undone].reverse()) : count(rows, "row");
    return { address: step.address, message: `Took back ${what}.` };
  }
}

export function describeLeft(left) {
  return left ? ` Left ${count(left, "row")} that someone else had just decided, or must settle.` : "";
}
