// One host: its state, its tasks and its history.

import * as api from "./api.js";
import { address, ago, button, card, el, elapsed, fill, pill, prose, sha, show, timeline } from "./dom.js";
import * as orders from "./orders.js";
import { groupContent, taskList } from "./plan.js";

/** @param {string} environment @param {string} name @returns {View} */
export function hostView(environment, name) {
  /** @type {() => Promise<Host>} */
  const read = api.reader("page/host", { environment, host: name });
  const [summary, tasks, history] = [el("section", "card"), el("div"), el("div")];
  const columns = el("div", "columns", el("div", "stack", tasks, diffCard(environment, name)), history);
  const back = el("a", { href: address(environment) }, `← All hosts of ${environment}`);
  return {
    root: el("div", "stack", back, summary, columns),
    async update() {
      const host = await read();
      show(summary, { ...host, history: null }, () => summaryOf(environment, name, host));
      show(tasks, host.tasks, () => card("Tasks", tasksOf(host)));
      show(history, host.history, () => card("History", timeline(host.history)));
    },
  };
}

/** @param {string} environment @param {string} name @param {Host} host */
function summaryOf(environment, name, host) {
  const actions = [
    ["failed", "flapping"].includes(host.state) && button("Retry", () => orders.retry(environment, [name])),
    host.state === "held"
      ? button("Release", () => orders.release(environment, name))
      : button("Hold", () => orders.hold(environment, name)),
  ];
  const { verified_tasks, assumed_tasks, unverified_tasks } = host;
  /** @type {[string, Child][]} */
  const facts = [
    ["State", [pill(host.state), " ", prose(host.detail)]],
    ["Revision", sha(host.revision)],
    ["Unconverged for", host.unconverged_since && elapsed(host.unconverged_since)],
    ["Last verified", host.verified_at ? ago(host.verified_at) : "never"],
    ["Tasks", `${verified_tasks} verified, ${assumed_tasks} assumed, ${unverified_tasks} unverified`],
    ["Owed handlers", host.owed_handlers.join(", ")],
  ];
  const rows = facts.map(([term, value]) => value && [el("dt", {}, term), el("dd", {}, value)]);
  return [el("div", "heading", el("h1", {}, name), el("div", "actions", actions)), el("dl", {}, rows)];
}

/** @param {Host} host */
function tasksOf({ tasks }) {
  if (!tasks) return el("p", "quiet", "The daemon has no preview of this host.");
  if (!tasks.length) return el("p", "quiet", "Every task was in sync at the last preview.");
  return [el("p", "quiet", "From the last preview. Those that are simply in sync are left out."), taskList(tasks)];
}

/** Diffs hold the content of files, so only an operator sees them. @param {string} environment @param {string} name */
function diffCard(environment, name) {
  const result = el("div", {}, el("p", "quiet", "A fresh preview shows what a run would change, and changes nothing."));
  const preview = button("Show the diffs", async () => {
    if (!(await orders.signedIn())) return;
    preview.disabled = true;
    fill(result, el("p", "quiet busy", "Previewing"));
    try {
      const [group] = (await api.plan(environment, name)).groups;
      fill(result, group ? groupContent(group) : el("p", "quiet", "A run would change nothing."));
    } catch (error) {
      fill(result, el("p", "fault", api.explain(error)));
    }
    preview.disabled = false;
  });
  return card("Diffs", result, el("div", {}, preview));
}
