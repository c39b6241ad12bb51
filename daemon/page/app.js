// Picks the view that the address names, and keeps it up to date.

import * as api from "./api.js";
import { address, button, card, el, fill, prose, refreshAges, show } from "./dom.js";
import { fleetView } from "./fleet.js";
import { hostView } from "./host.js";
import { refresh, signedIn } from "./orders.js";
import { planView } from "./plan.js";

const POLL_MILLISECONDS = 1000;

/** @param {string} id */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** Unlike `decodeURIComponent`, it does not throw on an address that was cut short. @param {string} text */
const decode = (text) => new URLSearchParams(`x=${text}`).get("x") ?? "";

/** The address is `#/ENV`, `#/ENV/plan` or `#/ENV/hosts/HOST`. */
function route() {
  const [environment = "", page, host] = location.hash.slice(2).split("/").map(decode);
  /** @type {() => Promise<Overview>} */
  const read = api.reader("page/overview", { ...(environment && { environment }) });
  if (page === "hosts" && host) return { read, view: hostView(environment, host) };
  return { read, view: page === "plan" ? planView(environment) : fleetView() };
}

let current = route();
let polls = 0;
let timer = 0;

async function poll() {
  clearTimeout(timer);
  const [{ read, view }, number] = [current, ++polls];
  try {
    const overview = await read();
    if (number !== polls) return;
    showFrame(overview);
    await view.update(overview.environment);
    if (number === polls && !view.root.isConnected) fill(part("view"), view.root);
  } catch (error) {
    if (number === polls) showFault(error);
  }
  showSession();
  refreshAges();
  if (number === polls && !document.hidden) timer = setTimeout(poll, POLL_MILLISECONDS);
}

/** @param {Overview} overview */
function showFrame({ environments, environment, error }) {
  document.title = `${environment.name} · Moorline`;
  document.body.classList.remove("stale");
  show(part("environments"), [environments, environment.name], () =>
    environments.map(({ name, health }) => {
      const ariaCurrent = name === environment.name ? "page" : null;
      return el("a", { href: address(name), ariaCurrent }, el("span", `dot ${health}`), name);
    }),
  );
  showNotices([error, environment.error]);
}

/** @param {(string | null)[]} notices */
const showNotices = (notices) =>
  show(part("notices"), notices, () => notices.map((notice) => notice && el("p", "notice failed", prose(notice))));

/** @param {unknown} error */
function showFault(error) {
  if (!api.needsToken(error)) {
    // What is on the screen may no longer be true, and must not look as if it were.
    document.body.classList.add("stale");
    return showNotices([api.explain(error)]);
  }
  api.signOut();
  showNotices([]);
  show(part("environments"), null, () => null);
  if (document.querySelector(".locked")) return;
  const locked = card("Sign in to see the fleet", el("p", "quiet", api.explain(error)));
  locked.classList.add("locked");
  locked.append(button("Sign in", signedIn, "primary"));
  fill(part("view"), locked);
}

function showSession() {
  const name = api.operator();
  const signOut = () => {
    api.signOut();
    navigate();
  };
  show(part("session"), name, () =>
    name ? [el("span", "quiet", name), button("Sign out", signOut)] : button("Sign in", signedIn),
  );
}

function navigate() {
  current = route();
  fill(part("view"), null);
  refresh();
}

addEventListener("refresh", poll);
addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", poll);
poll();
