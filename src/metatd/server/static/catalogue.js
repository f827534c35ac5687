// Searching and browsing a code list. Enter chooses a class, and the arrows walk the tree.
import { aside, bdi, breadcrumbs, button, element, kbd, newestOnly, request, setChildren, title } from "./parts.js";

const CHILDREN_SHOWN = 500;
const NOTES_SHOWN = 8;

export class Catalogue {
  #heading = element("label", { htmlFor: "query" });
  #query = element("input", { id: "query", type: "search", maxLength: 200, autocomplete: "off" });
  #found = element("div", { id: "found" });
  #route = null;
  #parent = null;
  #searched = Promise.resolve();

  // `choose` says whether the class was taken. If it was not, the class is opened.
  constructor(choose) {
    this.choose = choose;
    this.#query.placeholder = "Type a word or a code";
    this.#query.oninput = () => (this.#searched = this.#search());
    this.#query.onfocus = () => this.setInUse(true);
    const hint = element("span", { className: "aside keys" }, kbd("/"), " search, ", kbd("T"), " browse");
    this.node = element("section", { id: "catalogue", ariaLabel: "Code list", hidden: true },
      element("h2", {}, this.#heading, hint),
      this.#query,
      this.#found,
    );
  }

  get isShown() {
    return this.node.offsetParent !== null;
  }

  // Shows the code list at `route`, or with none, nothing.
  show(route, name) {
    this.node.hidden = !route;
    if (!route || route === this.#route) return;
    this.#route = route;
    setChildren(this.#heading, "Search the code list", name && [" for ", bdi(name)]);
    this.#query.value = "";
    setChildren(this.#found); // Another code's classes must not be there to choose, even for a moment.
    this.#searched = this.#search();
  }

  // A narrow screen has room for the classes only while they are in use.
  setInUse(isInUse) {
    this.node.classList.toggle("in-use", isInUse);
  }

  focus() {
    this.#query.focus();
    this.#query.select();
  }

  // The user goes on typing after `text`.
  searchFor(text) {
    this.#query.focus();
    this.#query.value = text;
    this.#searched = this.#search();
  }

  // Classes that were found for one row must not look like answers to the next.
  clear() {
    if (this.#query.value === "") return;
    this.#query.value = "";
    this.#searched = this.#search();
  }

  async browse() {
    this.setInUse(true);
    this.#query.value = "";
    await this.#search();
    this.#found.querySelector(".line")?.focus();
  }

  // One ticket for searching and opening, so that a slow answer never replaces a later one.
  #fetch = newestOnly(
    async (path, show) => [await request(`${this.#route}${path}`), show],
    ([result, show]) => show(result),
  );

  #search() {
    return this.#fetch(`?q=${encodeURIComponent(this.#query.value)}`, (hits) => {
      this.#parent = null;
      const none = aside("No class has these words. Try fewer or other words, or clear the search to browse.");
      this.#list(hits.length ? hits.map((hit) => this.#result(hit)) : [none], ".line");
    });
  }

  #open(id) {
    return this.#fetch(`/${encodeURIComponent(id)}`, (item) => {
      this.#parent = item.path.at(-1)?.id ?? null;
      const children = item.children.slice(0, CHILDREN_SHOWN).map((child) => element("li", {}, this.#result(child)));
      const rows = [
        this.#query.value === "" && button({ className: "top", tabIndex: -1, onclick: () => this.#search() }, "‹ All"),
        ...item.path.map((ancestor) => this.#result(ancestor)),
        this.#result(item, true),
        ...[...item.synonyms, ...item.notes].slice(0, NOTES_SHOWN).map((note) => aside(note)),
        children.length > 0 && element("ul", {}, element("li", {}, element("ul", {}, children))),
      ];
      this.#list(rows, children.length ? "li .line" : ".current");
    });
  }

  #result(item, isCurrent) {
    const label = title(item);
    const detail = (...parts) => label.append(element("div", { className: "aside" }, ...parts));
    if (item.path?.length && !isCurrent) detail(breadcrumbs(item.path));
    if (item.entry) detail("Index: ", bdi(item.entry));
    const pick = button({ className: isCurrent ? "line current given" : "line", onclick: () => this.#pick(item) }, label);
    const open = button({ ariaLabel: `Open ${item.id}`, tabIndex: -1, onclick: () => this.#open(item.id) }, "›");
    open.title = "See its notes and the classes under it";
    return element("div", { className: "branch" }, pick, !isCurrent && open);
  }

  #pick(item) {
    if (!this.choose(item)) return this.#open(item.id);
    document.activeElement.blur();
    this.setInUse(false);
  }

  #list(rows, toFocus) {
    const hadFocus = this.#found.contains(document.activeElement);
    setChildren(this.#found, rows);
    if (hadFocus) (this.#found.querySelector(toFocus) ?? this.#found.querySelector(".line"))?.focus();
  }

  async onKey(event) {
    const isTyping = event.target === this.#query;
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (move) {
      event.preventDefault();
      const stops = [this.#query, ...this.#found.querySelectorAll(".line")];
      stops[stops.indexOf(document.activeElement) + move]?.focus();
    } else if (event.key === "Escape") {
      document.activeElement.blur();
      this.setInUse(false);
    } else if (event.key === "ArrowRight" && !isTyping) {
      event.target.nextElementSibling?.click();
    } else if (event.key === "ArrowLeft" && !isTyping) {
      if (this.#parent === null) this.#search();
      else this.#open(this.#parent);
    } else if (event.key === "Enter" && isTyping) {
      await this.#searched;
      this.#found.querySelector(".line")?.click();
    }
  }
}
