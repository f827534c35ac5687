// One code of the record on screen: how it stands at the service, and what the reviewer has made of it so far.

// The chosen classes, by id. Choosing one again drops it, unless there can be only one.
export function toggleClass(chosen, label, multiLabel) {
  if (!multiLabel) chosen.clear();
  if (!chosen.delete(label.id)) chosen.set(label.id, label);
}

export class Answer {
  #leftOut;

  constructor(code, leftOut) {
    this.name = code.name;
    this.multiLabel = code.multiLabel;
    this.columns = code.progress.columns;
    this.#leftOut = leftOut;
    this.refresh(code);
    this.reset();
  }

  // Takes the service's newer state, and keeps the reviewer's choice.
  refresh({ current, isOpen }) {
    this.row = current;
    this.isOpen = isOpen;
  }

  reset() {
    this.chosen = new Map(this.#standing.map((label) => [label.id, label]));
    this.isUncodable = false; // The reviewer's choice, in place of the classes.
    this.wasRefused = false;
    this.lastPressed = null;
    this.comment = "";
    this.action = null; // "label", "uncodable" or "skip", once the reviewer has said which.
    this.isSaved = false;
  }

  // Neither side of a dispute is chosen in advance.
  get #standing() {
    return this.row.status === "disputed" ? [] : this.row.labels;
  }

  get isChanged() {
    const standing = this.#standing;
    return this.isUncodable || this.chosen.size !== standing.length || standing.some(({ id }) => !this.chosen.has(id));
  }

  get hasChoice() {
    return this.isUncodable || this.chosen.size > 0;
  }

  // Whether the record cannot be saved until the reviewer has accepted or skipped this code.
  get needsAction() {
    return !this.action && (this.isOpen || this.isChanged || this.wasRefused || this.comment.trim() !== "");
  }

  get isUnsaved() {
    return this.action !== null && !this.isSaved;
  }

  choose(label) {
    this.isUncodable = false;
    toggleClass(this.chosen, label, this.multiLabel);
    this.lastPressed = label.id;
    this.reopen();
  }

  chooseUncodable() {
    this.isUncodable = true;
    this.chosen.clear();
  }

  settle(action) {
    this.action = action;
    this.isSaved = false;
  }

  reopen() {
    this.settle(null);
  }

  #nameOf(copy) {
    return JSON.stringify([this.name, this.row.key, copy.text]);
  }

  includes(copy) {
    return !this.#leftOut.has(this.#nameOf(copy));
  }

  include(copy, isIncluded) {
    if (isIncluded) this.#leftOut.delete(this.#nameOf(copy));
    else this.#leftOut.add(this.#nameOf(copy));
  }

  toggleCopies() {
    const isAnyIncluded = this.row.copies.some((copy) => this.includes(copy));
    for (const copy of this.row.copies) this.include(copy, !isAnyIncluded);
  }

  // The body of a request to /queue/decisions.
  decision() {
    const copies = this.row.copies.filter((copy) => this.includes(copy)).flatMap((copy) => copy.rows);
    return {
      rows: [{ key: this.row.key, seen: this.row.seen }, ...copies],
      action: this.action,
      labels: this.action === "label" ? [...this.chosen.keys()] : [],
      comment: this.comment,
    };
  }
}
