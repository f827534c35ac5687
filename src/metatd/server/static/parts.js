// The pieces that the views share. Users' text only ever enters the page as text nodes.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

export const showNotice = (message) => (byId("notice").textContent = message);

export const modelName = new URLSearchParams(location.search).get("model");

export async function request(route, body, as = "json") {
  if (modelName) route += `${route.includes("?") ? "&" : "?"}model=${encodeURIComponent(modelName)}`;
  const headers = { "Content-Type": "application/json" };
  if (sessionStorage.token) headers.Authorization = `Bearer ${sessionStorage.token}`;
  const options = body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers };
  const response = await fetch(route, options).catch(() => {
    throw new Error("The service does not answer.");
  });
  if (response.ok) return response[as]();
  const { detail } = await response.json().catch(() => ({ detail: response.statusText }));
  throw Object.assign(new Error(detail), { status: response.status });
}

// Wraps requests of which only the newest matters.
export function newestOnly(load, show, fail = (error) => showNotice(error.message)) {
  let newest = 0;
  return async (...args) => {
    const ticket = ++newest;
    try {
      const result = await load(...args);
      if (ticket === newest) show(result);
    } catch (error) {
      if (ticket === newest) fail(error);
    }
  };
}

export function title({ id, name }) {
  // In a taxonomy of paths, the id would only repeat the names above it.
  const code = !(name && id.endsWith(name)) && element("code", {}, id);
  return element("span", { className: "grow" }, code, " ", element("bdi", {}, name));
}

export const percent = (share) => `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`;
export const score = (value) => element("span", { className: "score" }, percent(value));
export const aside = (...parts) => element("p", { className: "aside" }, ...parts);
export const breadcrumbs = (path) => path.map((ancestor) => ancestor.name || ancestor.id).join(" › ");
export const setChildren = (node, ...children) => node.replaceChildren(...children.flat().filter(Boolean));
export const fill = (id, ...children) => setChildren(byId(id), ...children);
export const button = (properties, ...children) => element("button", { type: "button", ...properties }, ...children);
export const kbd = (key) => element("kbd", {}, key);

// A button that does what a key does, and shows that key. Its first child holds its label.
export function keyButton(id, label, key, press) {
  const shownKey = { enter: "Enter", arrowleft: "←", arrowright: "→" }[key] ?? key.toUpperCase();
  // A double click's second half would act on the next row.
  const onclick = (event) => event.detail < 2 && press(key);
  return button({ id, onclick }, element("span", {}, label), " ", kbd(shownKey));
}

// Keeps a user's text from changing the direction of what is around it.
export const bdi = (text) => element("bdi", {}, text);

// Such as "a, b and c".
export const listOf = (words) => new Intl.ListFormat("en-GB").format(words);

// Such as "1,200", or with a noun "1,200 rows".
export function count(number, noun) {
  const digits = number.toLocaleString("en");
  if (!noun) return digits;
  return number === 1 ? `${digits} ${noun}` : `${digits} ${noun}s`;
}
