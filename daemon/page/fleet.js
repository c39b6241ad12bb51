// An environment at a glance.

import { address, ago, bar, button, card, count, el, pill, prose, sha, show, timeline } from "./dom.js";
import { hostList, STATES } from "./hosts.js";
import * as orders from "./orders.js";
import { rolloutCard } from "./rollout.js";

/** @returns {View} */
export function fleetView() {
  const [summary, waiting, rollout, activity] = [el("section", "card"), el("div"), el("div"), el("div")];
  const hosts = hostList();
  const columns = el("div", "columns", hosts.root, el("div", "stack aside", rollout, activity));
  return {
    root: el("div", "stack", summary, waiting, columns),
    update(environment) {
      const { hosts: rows, history, trace, ...rest } = environment;
      /** @type {[string, number][]} */
      const counts = STATES.map((state) => [state, rows.filter((row) => row.state === state).length]);
      show(summary, [rest, counts], () => [summaryOf(environment), bar(counts)]);
      show(waiting, [rest.waiting, rest.approvable], () => waitingNotice(environment));
      show(rollout, [trace, rest.rollout], () => rolloutCard(environment));
      show(activity, history, () => card("Activity", el("div", "brief", timeline(history))));
      hosts.update(environment);
    },
  };
}

/** @param {Environment} environment */
function summaryOf({ name, hosts, commit, pinned, rollout, detail, is_paused }) {
  const converged = hosts.filter((host) => host.state === "converged").length;
  const headline = hosts.length
    ? `${converged.toLocaleString("en")} of ${count(hosts.length, "host")} converged`
    : "No hosts yet";
  const actions = [
    rollout === "halted" && button("Retry", () => orders.retry(name, [])),
    el("a", { className: "button", href: address(name, "plan") }, "Plan"),
    is_paused ? button("Resume", () => orders.resume(name)) : button("Pause", () => orders.pause(name)),
  ];
  const origin = commit && el("span", "quiet", ` · by ${commit.author} · accepted `, ago(commit.accepted_at));
  const facts = [
    el("dt", {}, "Revision"),
    el("dd", {}, commit ? [sha(commit.revision), ` ${commit.subject} `, origin] : "No commit is accepted yet"),
    pinned && [el("dt", {}, "Rolled back to"), el("dd", {}, sha(pinned))],
    el("dt", {}, "Rollout"),
    el("dd", {}, pill(rollout), " ", prose(detail)),
  ];
  return [el("div", "heading", el("h1", {}, headline), el("div", "actions", actions)), el("dl", {}, facts)];
}

/** @param {Environment} environment */
function waitingNotice({ name, waiting, approvable }) {
  /** @param {Child} text @param {Node} action */
  const notice = (text, action) => el("div", "notice waiting heading", el("p", {}, text), action);
  const accept = () =>
    orders.approve(name, `The reason for refusing ${approvable} is set aside.`, { revision: approvable, plan: 0 });
  return [
    waiting &&
      notice(
        [sha(waiting.revision), prose(` waits, for ${count(waiting.hosts, "host")}: ${waiting.reason}.`)],
        el("a", { className: "button primary", href: address(name, "plan") }, "Review the plan"),
      ),
    approvable && notice([sha(approvable), " is refused unless you approve it."], button("Approve", accept)),
  ];
}
