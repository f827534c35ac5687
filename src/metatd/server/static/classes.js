// Searching and browsing the taxonomy. Enter chooses a class, and the arrows walk the tree.
import { aside, breadcrumbs, byId, element, fill, newestOnly, request, title } from "./parts.js";

export class Classes {
  #parent = null;
  #searched = Promise.resolve();

  // `choose` says whether the class was taken. If it was not, the class is opened.
  constructor(choose) {
    this.choose = choose;
    byId("query").oninput = () => (this.#searched = this.search());
  }

  #result(item, isCurrent) {
    const label = title(item);
    if (item.path?.length && !isCurrent) label.append(element("div", { className: "aside" }, breadcrumbs(item.path)));
    if (item.entry) label.append(element("div", { className: "aside" }, "Index: ", element("bdi", {}, item.entry)));
    const onclick = () => (this.choose(item) ? document.activeElement.blur() : this.open(item.id));
    const pick = element("button", { type: "button", className: `line${isCurrent ? " current given" : ""}`, onclick }, label);
    const ariaLabel = `Open ${item.id}`;
    const into = element("button", { type: "button", ariaLabel, tabIndex: -1, onclick: () => this.open(item.id) }, "›");
    return element("div", { className: "branch" }, pick, !isCurrent && into);
  }

  #show(rows, focused) {
    const hadFocus = byId("found").contains(document.activeElement);
    fill("found", rows);
    if (hadFocus) (byId("found").querySelector(focused) ?? byId("found").querySelector("button"))?.focus();
  }

  open = newestOnly(
    (id) => request(`taxonomy/${encodeURIComponent(id)}`),
    (item) => {
      this.#parent = item.path.at(-1)?.id ?? null;
      const children = item.children.slice(0, 500).map((child) => element("li", {}, this.#result(child)));
      this.#show([
        ...item.path.map((ancestor) => this.#result(ancestor)),
        this.#result(item, true),
        ...[...item.synonyms, ...item.notes].slice(0, 8).map((note) => aside(note)),
        children.length > 0 && element("ul", {}, element("li", {}, element("ul", {}, children))),
      ], children.length ? "li .line" : ".current");
    },
  );

  search = newestOnly(
    () => request(`taxonomy?q=${encodeURIComponent(byId("query").value)}`),
    (hits) => {
      this.#parent = null;
      this.#show(hits.length ? hits.map((hit) => this.#result(hit)) : [aside("No class has these words.")], ".line");
    },
  );

  async browse() {
    byId("query").value = "";
    await this.search();
    byId("found").querySelector("button")?.focus();
  }

  async onKey(event) {
    const stops = [byId("query"), ...byId("found").querySelectorAll(".line")];
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const typing = event.target === byId("query");
    if (move) {
      event.preventDefault();
      stops[stops.indexOf(document.activeElement) + move]?.focus();
    } else if (event.key === "Escape") {
      document.activeElement.blur();
    } else if (event.key === "ArrowRight" && !typing) {
      event.target.nextElementSibling?.click();
    } else if (event.key === "ArrowLeft" && !typing) {
      if (this.#parent === null) this.search();
      else this.open(this.#parent);
    } else if (event.key === "Enter" && typing && !event.isComposing) {
      await this.#searched;
      byId("found").querySelector("button")?.click();
    }
  }
}
