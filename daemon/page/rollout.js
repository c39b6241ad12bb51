// The batches of the rollout in progress, or else of the last one.

import { ago, bar, card, count, duration, el, sha } from "./dom.js";

/** @param {Environment} environment */
export function rolloutCard({ trace }) {
  if (!trace) return card("Rollout", el("p", "quiet", "No host has needed a run yet."));
  const { revision, causes, total, done, failed, started_at, ended_at, earlier_batches, batches } = trace;
  const left = Math.max(0, total - done - failed);
  const tally = [`${done.toLocaleString("en")} of ${count(total, "host")} done`, failed && `${failed} failed`];
  return card(
    ended_at ? "Last rollout" : "Rollout in progress",
    el("p", {}, sha(revision), ` ${causes.join(", ")}`, el("span", "quiet", " · started ", ago(started_at))),
    bar([
      ["converged", done],
      ["failed", failed],
      ["track", left],
    ]),
    el("p", "quiet", [...tally, ended_at && left && `${left} not reached`].filter(Boolean).join(", ")),
    earlier_batches > 0 && el("p", "quiet", `The first ${earlier_batches} of its batches are not shown.`),
    el(
      "ol",
      "batches",
      batches.map((batch) => batchItem(batch, Boolean(ended_at))),
    ),
  );
}

/** @param {Batch} batch @param {boolean} isOver */
function batchItem({ number, play, hosts, size, failed, started_at, ended_at }, isOver) {
  const state = failed ? "failed" : ended_at ? "converged" : isOver ? "held" : "applying";
  const took = ended_at && duration(Date.parse(ended_at) - Date.parse(started_at));
  const outcome = took ? `took ${took.replace(/^0 s/, "under 1 s")}` : isOver ? "cut short" : "running";
  const title = el("div", "heading", el("b", {}, play), el("span", "quiet", `${count(size, "host")}, ${outcome}`));
  const text = el(
    "div",
    {},
    title,
    el("p", { className: "quiet clamped", title: hosts }, hosts),
    failed && el("p", "fault", `${failed} failed`),
  );
  return el("li", state, el("span", "number", String(number)), text);
}
