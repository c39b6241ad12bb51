// The dialogs through which an operator signs in and gives orders.

import * as api from "./api.js";
import { button, el } from "./dom.js";

/** Tells the page to ask the daemon again now. */
export const refresh = () => dispatchEvent(new Event("refresh"));

/**
 * Stays open, with the daemon's reason, until `submit` succeeds or the operator cancels.
 * @param {string} title @param {Child} content @param {string} action @param {() => Promise<unknown>} submit
 * @returns {Promise<boolean>}
 */
function ask(title, content, action, submit) {
  const fault = el("p", { className: "fault", role: "alert" });
  const confirm = el("button", "primary", action);
  const cancel = button("Cancel", () => dialog.close());
  const form = el("form", {}, el("h2", {}, title), content, fault, el("div", "actions", cancel, confirm));
  const dialog = el("dialog", {}, form);
  form.onsubmit = async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    try {
      await submit();
      dialog.close("done");
    } catch (error) {
      fault.textContent = api.explain(error);
    }
    confirm.disabled = false;
    refresh();
  };
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "done");
    };
  });
}

/** Whether an operator is signed in, after asking if none is. */
export async function signedIn() {
  if (api.operator()) return true;
  const name = el("input", { name: "name", required: true, maxLength: 64, autocomplete: "username" });
  const token = el("input", { name: "token", type: "password", required: true });
  const content = [
    el("label", {}, "Your name, for the ledger", name),
    el("label", {}, el("span", {}, "The token in ", el("code", {}, "api_token_file")), token),
  ];
  return ask("Sign in", content, "Sign in", () => api.signIn(name.value.trim(), token.value.trim()));
}

/**
 * @param {string} title @param {string} effect @param {string} action
 * @param {() => Promise<unknown>} submit @param {Child} [fields]
 */
const confirmed = async (title, effect, action, submit, fields) =>
  (await signedIn()) && ask(title, [el("p", "quiet", effect), fields], action, submit);

const reasonField = () => el("input", { name: "reason", maxLength: 200 });

/** @param {string} environment */
export function pause(environment) {
  const reason = reasonField();
  const submit = () => api.order(environment, "pause", { reason: reason.value });
  const effect = "No further batch or heal starts. Hosts are still checked.";
  return confirmed(`Pause ${environment}`, effect, "Pause", submit, el("label", {}, "Reason", reason));
}

/** @param {string} environment */
export const resume = (environment) =>
  confirmed(`Resume ${environment}`, "Whatever waited for the pause starts now.", "Resume", () =>
    api.order(environment, "resume"),
  );

/** @param {string} environment @param {string} host */
export function hold(environment, host) {
  const reason = reasonField();
  const lengths = { "": "Until it is released", 1: "1 hour", 8: "8 hours", 24: "1 day", 168: "1 week" };
  const options = Object.entries(lengths).map(([value, label]) => el("option", { value }, label));
  const hours = el("select", { name: "hours" }, options);
  hours.value = "";
  const submit = () => {
    const until = hours.value ? new Date(Date.now() + Number(hours.value) * 3_600_000) : null;
    return api.order(environment, "hold", { host, reason: reason.value, until });
  };
  const fields = [el("label", {}, "Reason", reason), el("label", {}, "For", hours)];
  return confirmed(`Hold ${host}`, "Nothing runs on it, and it raises no alert.", "Hold", submit, fields);
}

/** @param {string} environment @param {string} host */
export const release = (environment, host) =>
  confirmed(`Release ${host}`, "It catches up with the fleet, and hand edits are undone.", "Release", () =>
    api.order(environment, "release", { host }),
  );

/** @param {string} environment @param {string[]} hosts All that have failed, if it is empty. */
export const retry = (environment, hosts) =>
  confirmed(`Retry ${hosts.join(", ") || "the failed hosts"}`, "The playbooks run again now.", "Retry", () =>
    api.order(environment, "retry", { hosts }),
  );

/** @param {string} environment @param {string} effect @param {object} approval */
export const approve = (environment, effect, approval) =>
  confirmed(`Approve for ${environment}`, effect, "Approve", () => api.order(environment, "approve", approval));
