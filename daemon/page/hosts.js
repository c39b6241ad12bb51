// The fleet's hosts: all of them as a map, and a page at a time as a table.

import { address, button, card, el, elapsed, pill, prose, sha, show } from "./dom.js";

/** @type {HostState[]} */
export const STATES = ["converged", "applying", "pending", "held", "drifted", "flapping", "unreachable", "failed"];
/** So that web2 comes before web10. */
const NATURAL = new Intl.Collator("en", { numeric: true });
const ROWS_PER_PAGE = 12;
/** Up to these numbers of hosts, a tile has a name, and is large. */
const [MOST_NAMED, MOST_LARGE] = [48, 800];

/** @returns {View} */
export function hostList() {
  const [chips, map, table] = [el("div", "chips"), el("div"), el("div")];
  const search = el("input", { type: "search", placeholder: "Find a host", ariaLabel: "Find a host" });
  /** @type {{environment?: Environment, state?: HostState, page: number}} */
  const chosen = { page: 0 };
  /** @param {Partial<typeof chosen>} change */
  const choose = (change) => {
    const { environment, state, page } = Object.assign(chosen, change);
    if (!environment) return;
    const { name, hosts } = environment;
    const wanted = search.value.trim().toLowerCase();
    const found = hosts.filter((host) => host.state === (state ?? host.state) && matches(host, wanted));
    const counts = STATES.map((state) => hosts.filter((host) => host.state === state).length);
    show(chips, [counts, state], () => filters(counts, state, (state) => choose({ state, page: 0 })));
    const states = found.map((host) => [host.name, host.state]);
    show(map, states, () => tiles(name, found, hosts.length));
    const start = Math.max(0, Math.min(page, Math.ceil(found.length / ROWS_PER_PAGE) - 1)) * ROWS_PER_PAGE;
    const rows = found.toSorted((a, b) => urgency(b) - urgency(a)).slice(start, start + ROWS_PER_PAGE);
    const turn = (/** @type {number} */ by) => choose({ page: start / ROWS_PER_PAGE + by });
    show(table, [rows, start, found.length], () => [rowsOf(name, rows), pager(start, found.length, turn)]);
  };
  search.oninput = () => choose({ page: 0 });
  return {
    root: card("Hosts", el("div", "heading", chips, search), map, table),
    update(environment) {
      if (environment === chosen.environment) return;
      environment.hosts.sort((a, b) => NATURAL.compare(a.name, b.name));
      choose({ environment });
    },
  };
}

/** @param {HostRow} host @param {string} wanted */
const matches = (host, wanted) => host.name.toLowerCase().includes(wanted);

/** @param {HostRow} host */
const urgency = (host) => STATES.indexOf(host.state) + (host.needs_attention ? STATES.length : 0);

/** @param {number[]} counts @param {HostState | undefined} chosen @param {(state?: HostState) => void} choose */
const filters = (counts, chosen, choose) =>
  STATES.map((state, index) => {
    const [number, isChosen] = [counts[index] ?? 0, state === chosen];
    const chip = button(`${number.toLocaleString("en")} ${state}`, () => choose(isChosen ? undefined : state));
    Object.assign(chip, { className: `pill ${state}`, ariaPressed: String(isChosen) });
    return (number > 0 || isChosen) && chip;
  });

/**
 * The table says the same in words, so keyboards and screen readers skip this.
 * @param {string} environment @param {HostRow[]} hosts @param {number} fleetSize
 */
function tiles(environment, hosts, fleetSize) {
  const size = fleetSize <= MOST_NAMED ? "named" : fleetSize <= MOST_LARGE ? "large" : "small";
  const links = hosts.map(({ name, state }) => {
    const href = address(environment, "hosts", name);
    return el("a", { className: state, href, title: `${name}: ${state}`, tabIndex: -1 }, size === "named" && name);
  });
  return el("div", { className: `map ${size}`, ariaHidden: "true" }, links);
}

/** @param {string} environment @param {HostRow[]} hosts */
function rowsOf(environment, hosts) {
  if (!hosts.length) return el("p", "quiet", "No host matches.");
  const heads = ["Host", "State", "Revision", "Why"].map((head) => el("th", { scope: "col" }, head));
  const rows = hosts.map(({ name, state, revision, detail, since }) => {
    const link = el("a", { href: address(environment, "hosts", name) }, name);
    const why = [prose(detail ?? null), since && el("span", "quiet", detail ? " · for " : "for ", elapsed(since))];
    const cells = [link, pill(state), sha(revision), el("div", "clamped", why)].map((cell) => el("td", {}, cell));
    return el("tr", {}, cells);
  });
  return el("table", {}, el("thead", {}, el("tr", {}, heads)), el("tbody", {}, rows));
}

/** @param {number} start @param {number} total @param {(by: number) => void} turn */
function pager(start, total, turn) {
  const end = Math.min(start + ROWS_PER_PAGE, total);
  const [previous, next] = [button("Previous", () => turn(-1)), button("Next", () => turn(1))];
  [previous.disabled, next.disabled] = [start === 0, end === total];
  const place = el("span", "quiet", `${start + 1} to ${end} of ${total.toLocaleString("en")}, worst first`);
  return total > ROWS_PER_PAGE && el("div", "heading pager", place, el("div", "actions", previous, next));
}
