// One record at a time, with all its codes. It moves on only once the service has every decision on disk.
import { Answer } from "./answer.js";
import { RecordView } from "./record.js";
import { describeFailure, describeSaved, saveAnswers } from "./saving.js";
import { Step } from "./session.js";

// A key that comes so soon after a new record was meant for the one before.
const READING_MILLISECONDS = 300;

export class Review {
  #record = null;
  #answers = [];
  #active = null; // The answer that the keys act on.
  #step = null;
  #disputes = false;

  // `screen` is the workbench around it.
  constructor(session, screen) {
    this.session = session;
    this.screen = screen;
    this.view = new RecordView(session.queues.batch, {
      press: (key) => screen.actionFor(key)?.(),
      choose: (label) => this.choose(label),
      activate: (answer) => this.#activate(answer),
      comment: (text) => this.#comment(text),
    });
  }

  // Shows the record at `address`, or else the reviewer's next one.
  start({ address, disputes }) {
    this.#disputes = disputes;
    this.view.say("");
    return this.session.run(() => (address ? this.#load(address) : this.#next()));
  }

  async #next() {
    this.#show(await this.session.queues.next(this.#disputes));
  }

  async #load(address) {
    this.#show(await this.session.queues.load(address), address);
  }

  #show({ record, codes, notReady = [] }, address) {
    this.#record = record;
    this.#step = record && new Step(record.address);
    this.#answers = codes.filter(({ current }) => current).map((code) => new Answer(code, this.session.leftOut));
    const preferred = address && this.#answers.find(({ name }) => name === this.screen.listedCode);
    this.#active = preferred || (this.#answers.find(({ isOpen }) => isOpen) ?? this.#answers[0] ?? null);
    this.view.add(this.screen.showProgress(codes, address));
    if (record) this.view.showRecord(record, this.#answers);
    else this.view.showEnd(codes, notReady, this.#disputes);
    this.#draw();
    this.view.reveal();
  }

  #draw() {
    this.screen.showCodeList(this.#active?.name ?? null);
    this.view.draw({
      answers: this.#answers,
      active: this.#active,
      following: this.#following(),
      canGoBack: this.session.visited.length > 0,
      canUndo: this.session.canUndo || Boolean(this.#latestUnsaved()),
    });
  }

  // The code that Enter goes on to, if it does not save the record.
  #following() {
    const position = this.#answers.indexOf(this.#active);
    const others = [...this.#answers.slice(position + 1), ...this.#answers.slice(0, position)];
    return others.find(({ needsAction }) => needsAction);
  }

  // While a record with several codes is being settled, Undo takes those back first.
  #latestUnsaved() {
    return this.#answers.length > 1 && this.#answers.findLast(({ isUnsaved }) => isUnsaved);
  }

  get takesSeveral() {
    return Boolean(this.#active?.multiLabel);
  }

  get #canEdit() {
    return this.#active !== null && !this.session.isBusy;
  }

  #activate(answer) {
    if (!answer || !this.#canEdit) return;
    this.#active = answer;
    this.#draw();
  }

  #comment(text) {
    this.#active.comment = text;
    if (this.#active.isSaved) this.#active.reopen();
    this.#draw();
  }

  // Returns whether the class was taken.
  choose(label) {
    if (!label || !this.#canEdit) return false;
    this.#active.choose(label);
    this.#draw();
    return true;
  }

  #toggleCopies() {
    if (!this.#canEdit) return;
    this.#active.toggleCopies();
    this.#draw();
  }

  // A code that is not open, and that the reviewer has left alone, is passed by and never sent.
  #accept = async () => {
    if (!this.#active.needsAction) return this.#goOn();
    return this.#confirm();
  };

  #confirm = async () => {
    if (this.#active.hasChoice) return this.#settle(this.#active.isUncodable ? "uncodable" : "label");
    this.view.askForClass();
  };

  #uncodable = async () => {
    this.#active.chooseUncodable();
    return this.#confirm();
  };

  #skip = async () => {
    if (this.#active.isOpen && !this.#active.isSaved) return this.#settle("skip");
    if (!this.#active.isSaved) this.#active.reset();
    return this.#goOn();
  };

  #settle(action) {
    this.#active.settle(action);
    return this.#goOn();
  }

  async #goOn() {
    const following = this.#following();
    if (!following) return this.#save();
    this.#active = following;
    this.#draw();
    this.view.reveal();
  }

  async #save() {
    const outcomes = await saveAnswers(this.session, this.#step, this.#answers);
    if (outcomes.some(({ error }) => error)) return this.#recover(outcomes);
    if (this.session.visited.at(-1) !== this.#record.address) this.session.visited.push(this.#record.address);
    this.view.say(describeSaved(outcomes, this.#record, this.#answers.length > 1));
    this.#draw();
    this.screen.catalogue.clear();
    await this.#next();
    await new Promise((resolve) => setTimeout(resolve, READING_MILLISECONDS));
  }

  // Keeps the record on screen with all that the reviewer chose, and throws what to tell them.
  async #recover(outcomes) {
    const conflicts = outcomes.filter(({ error }) => error?.status === 409);
    const fresh = conflicts.length > 0 && (await this.session.queues.load(this.#record.address).catch((e) => e));
    if (fresh.status === 409 && !fresh.isWaiting) {
      await this.#next();
      throw new Error("Not saved. That row is no longer in the queue.");
    }
    // Only a code that the reviewer is told about may take a newer state, or they could overwrite a decision unseen.
    for (const conflict of conflicts) {
      const { answer } = conflict;
      const code = fresh.codes?.find(({ name }) => name === answer.name);
      conflict.wasOvertaken = Boolean(code) && code.current.seen !== answer.row.seen;
      if (code) answer.refresh(code);
      answer.wasRefused = true;
      answer.reopen();
    }
    this.#active = outcomes.find(({ error }) => error).answer;
    this.view.say("");
    this.#draw();
    throw new Error(describeFailure(outcomes, this.#answers));
  }

  #back = async () => {
    const { visited } = this.session;
    if (!visited.length) return;
    await this.#load(visited.at(-1));
    visited.pop();
    this.#draw();
  };

  #undo = async () => {
    const unsaved = this.#latestUnsaved();
    if (unsaved) {
      unsaved.reset();
      this.#active = unsaved;
      this.#draw();
    } else if (this.session.canUndo) {
      const { address, message } = await this.session.undo();
      this.view.say(message);
      await this.#load(address);
    }
  };

  actionFor(key) {
    const run = (work) => () => this.session.run(work);
    const anywhere = { arrowleft: run(this.#back), z: run(this.#undo) };
    if (!this.#active) return anywhere[key];
    const suggestion = /^[1-9]$/.test(key) && this.#active.row.suggestions[key - 1];
    if (suggestion) return () => this.choose(suggestion);
    const move = (by) => () => this.#activate(this.#answers[this.#answers.indexOf(this.#active) + by]);
    return {
      ...anywhere,
      ...(this.#answers.length > 1 && { arrowdown: move(1), arrowup: move(-1) }),
      enter: run(this.#accept),
      y: run(this.#confirm),
      u: run(this.#uncodable),
      s: run(this.#skip),
      arrowright: run(this.#skip),
      n: () => this.#toggleCopies(),
      c: () => this.view.comment.focus(),
    }[key];
  }
}
