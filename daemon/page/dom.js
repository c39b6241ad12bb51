// Builds the page's elements. Strings only ever become text nodes, so nothing from a repository or a host is markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} properties A class, or the element's properties.
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  fill(element, children);
  return element;
}

/** @param {Element} element @param {Child} content */
export function fill(element, content) {
  const fragment = document.createDocumentFragment();
  /** @param {Child} child */
  const add = (child) => {
    if (Array.isArray(child)) child.forEach(add);
    else if (child) fragment.append(child);
  };
  add(content);
  element.replaceChildren(fragment);
}

/** @type {WeakMap<Element, string>} */
const shown = new WeakMap();

/**
 * Builds an element's content again only if its data has changed, so that focus and selection last.
 * @param {Element} element @param {unknown} data @param {() => Child} build
 */
export function show(element, data, build) {
  const key = JSON.stringify(data);
  if (shown.get(element) !== key) fill(element, build());
  shown.set(element, key);
}

/** @param {string} label @param {() => unknown} onclick @param {string} className */
export const button = (label, onclick, className = "") => el("button", { type: "button", className, onclick }, label);

/** @param {string} title @param {Child[]} content */
export const card = (title, ...content) => el("section", "card", el("h2", {}, title), content);

/** @param {string} state */
export const pill = (state) => el("span", `pill ${state}`, state.replace("_", " "));

/** @param {string | null} revision */
export const sha = (revision) => el("code", { title: revision ?? "" }, revision?.slice(0, 8) ?? "none");

/** The daemon's words, with `names` set apart and its times on the reader's clock. @param {string | null} text */
export function prose(text) {
  /** @param {string} time */
  const local = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const parts = (text ?? "").replace(/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ/g, local).split(/`([^`\n]+)`/);
  return parts.map((part, index) => (index % 2 ? el("q", {}, part) : part));
}

/** @param {number} number @param {string} noun */
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** @param {string[]} parts */
export const address = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;

/** @param {number} milliseconds */
export function duration(milliseconds) {
  const seconds = Math.max(0, milliseconds / 1000);
  if (seconds < 60) return `${Math.floor(seconds)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  return seconds < 48 * 3600 ? `${Math.floor(seconds / 3600)} h` : `${Math.floor(seconds / 86400)} days`;
}

/** @param {string} time */
const age = (time) => duration(Date.now() - Date.parse(time));

/** @param {string} time */
export const elapsed = (time) => el("time", { dateTime: time, title: new Date(time).toLocaleString() }, age(time));

/** @param {string} time */
export const ago = (time) => el("span", "whole", elapsed(time), " ago");

export function refreshAges() {
  for (const time of document.querySelectorAll("time")) {
    const text = age(time.dateTime);
    if (time.textContent !== text) time.textContent = text;
  }
}

/** @param {[string, number][]} parts Each is a class, and its share of the bar. */
export function bar(parts) {
  const segments = parts.map(([className, size]) => {
    const segment = el("span", className);
    segment.style.flexGrow = String(size);
    return size > 0 && segment;
  });
  return el("div", "bar", segments);
}

/** @param {Line[]} lines Newest first. */
export function timeline(lines) {
  const items = lines.map((line) =>
    el("li", line.tone, el("span", { title: line.text }, prose(line.text)), ago(line.at)),
  );
  return items.length ? el("ol", "timeline", items) : el("p", "quiet", "Nothing has happened yet.");
}

/**
 * The first few of a long list, and a button that adds more.
 * @template Item
 * @param {Item[]} items @param {number} step @param {(item: Item) => Node} build
 */
export function gradually(items, step, build) {
  const list = el("div", "stack");
  let shownSoFar = 0;
  const more = button("", () => add());
  const add = () => {
    more.before(...items.slice(shownSoFar, shownSoFar + step).map(build));
    shownSoFar += step;
    more.textContent = `Show more (${items.length - shownSoFar} left)`;
    more.hidden = shownSoFar >= items.length;
  };
  list.append(more);
  add();
  return list;
}
