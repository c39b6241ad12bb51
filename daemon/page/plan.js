// A plan with its diffs, and the approval of exactly that plan.

import * as api from "./api.js";
import { address, button, card, count, el, fill, gradually, pill, prose, sha } from "./dom.js";
import * as orders from "./orders.js";

const [GROUPS_AT_ONCE, NAMES_IN_TITLE] = [20, 6];

/** @param {string} environment @returns {View} */
export function planView(environment) {
  const content = el("div", "stack");
  /** @param {Child} text @param {string} [action] */
  const say = (text, action) => fill(content, card("Plan", text, action && el("div", {}, button(action, load))));
  const load = async () => {
    say(el("p", "quiet", "A plan shows the content of files, so it is for operators."), "Sign in");
    if (!(await orders.signedIn())) return;
    say(el("p", "quiet busy", "Previewing every host"));
    try {
      fill(content, planContent(environment, await api.plan(environment), load));
    } catch (error) {
      say(el("p", "fault", api.explain(error)), "Try again");
    }
  };
  const back = el("a", { href: address(environment) }, `← All hosts of ${environment}`);
  return {
    root: el("div", "stack", back, content),
    // What an operator is reading must not change under them, so it is loaded once.
    update() {
      if (!content.hasChildNodes()) load();
    },
  };
}

/** @param {string} environment @param {Plan} plan @param {() => void} reload */
function planContent(environment, { revision, hosts, groups, leaving, plays, obstacles, approval }, reload) {
  const running = groups.reduce((sum, group) => sum + (group.cause ? group.hosts.length : 0), 0);
  const headline = `${running.toLocaleString("en")} of ${count(hosts, "host")} would be run`;
  const approve = async () => {
    const effect = `${headline} at ${revision.slice(0, 8)}. If the plan has changed meanwhile, nothing is.`;
    if (approval && (await orders.approve(environment, effect, approval))) location.hash = address(environment);
  };
  const actions = [button("Preview again", reload), approval && button("Approve", approve, "primary")];
  const facts = [
    [el("dt", {}, "Revision"), el("dd", {}, sha(revision))],
    plays.map(({ name, batches }) => [el("dt", {}, "Play"), el("dd", {}, `${name}, in ${batchSizes(batches)}`)]),
    leaving.length > 0 && [el("dt", {}, "Leaving the fleet"), el("dd", {}, leaving.join(", "))],
    obstacles.map((obstacle) => [el("dt", {}, "Held up"), el("dd", "fault", prose(obstacle))]),
  ];
  const heading = el("div", "heading", el("h1", {}, headline), el("div", "actions", actions));
  return [el("section", "card", heading, el("dl", {}, facts)), gradually(groups, GROUPS_AT_ONCE, groupCard)];
}

/** @param {number[]} sizes */
function batchSizes(sizes) {
  const first = sizes.slice(0, NAMES_IN_TITLE).join(", ") + (sizes.length > NAMES_IN_TITLE ? ", …" : "");
  return sizes.length === 1 ? `one batch of ${first}` : `${sizes.length} batches of ${first}`;
}

/** @param {Group} group */
function groupCard(group) {
  const rest = group.hosts.slice(NAMES_IN_TITLE);
  return card(
    group.hosts.slice(0, NAMES_IN_TITLE).join(", "),
    rest.length > 0 && el("details", "quiet", el("summary", {}, `and ${rest.length} more`), rest.join(", ")),
    groupContent(group),
  );
}

/** @param {Group} group */
export const groupContent = ({ error, tasks, handlers }) => [
  error && el("p", "fault", `No preview: ${error}`),
  taskList(tasks),
  handlers.length > 0 && el("p", {}, el("span", "quiet", "Handlers: "), handlers.join(", ")),
];

/** @param {Task[]} tasks */
export function taskList(tasks) {
  const items = tasks.map(({ name, verdict, cause, assumed, note, diffs }) => {
    const notes = [cause, assumed && "assumed", note].filter(Boolean).join("; ");
    return el(
      "li",
      {},
      el("p", {}, pill(verdict), ` ${name} `, el("span", "quiet", notes && `(${notes})`)),
      diffs.map(diff),
    );
  });
  return el("ul", "tasks", items);
}

/** @param {string} unified */
function diff(unified) {
  /** @type {Record<string, string>} */
  const kinds = { "+": "added", "-": "removed", "@": "quiet", "\\": "quiet" };
  const hasHeader = unified.startsWith("--- ");
  const lines = unified.trimEnd().split("\n");
  const kind = (/** @type {string} */ line, /** @type {number} */ index) =>
    hasHeader && index < 2 ? "quiet" : (kinds[line.charAt(0)] ?? "");
  const spans = lines.map((line, index) => el("span", kind(line, index), `${line}\n`));
  return el("pre", {}, spans);
}
