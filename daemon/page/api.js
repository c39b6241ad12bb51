// Talks to the daemon. The token travels in a header and never in a cookie, so no other site can use it.

export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error */
export const needsToken = (error) => error instanceof Refusal && [401, 403].includes(error.status);

/** @param {unknown} error */
export const explain = (error) => (error instanceof Refusal ? error.message : "The daemon does not answer.");

/** Who has signed in, in this tab. */
export const operator = () => sessionStorage.getItem("operator");

/** @param {string} name @param {string} token */
export async function signIn(name, token) {
  if (!/^[ -~]+$/.test(token)) throw new Refusal(401, "A token has only ASCII characters.");
  await request("page/sign-in", { method: "POST", headers: { Authorization: `Bearer ${token}` } });
  sessionStorage.setItem("token", token);
  sessionStorage.setItem("operator", name);
}

export const signOut = () => sessionStorage.clear();

/** @param {string} path @param {{method?: string, body?: string, headers?: Record<string, string>}} options */
async function request(path, options) {
  const token = sessionStorage.getItem("token");
  const headers = { ...(token && { Authorization: `Bearer ${token}` }), ...options.headers };
  // An order or a plan takes as long as it takes, but a read that hangs must not pass for a quiet fleet.
  const signal = options.method ? null : AbortSignal.timeout(15_000);
  const response = await fetch(path, { ...options, headers, signal, cache: "no-store" });
  if (response.ok || response.status === 304) return response;
  const answer = await response.json().catch(() => ({}));
  throw new Refusal(response.status, answer.error ?? `The server answered with ${response.status}.`);
}

/**
 * Returns a function that reads `path`. A body that has not changed is not sent again.
 * @template Answer
 * @param {string} path @param {Record<string, string>} query
 * @returns {() => Promise<Answer>}
 */
export function reader(path, query) {
  /** @type {{tag: string, answer: Answer} | undefined} */
  let last;
  return async () => {
    const headers = { ...(last && { "If-None-Match": last.tag }) };
    const response = await request(`${path}?${new URLSearchParams(query)}`, { headers });
    if (!last || response.status !== 304) {
      last = { tag: response.headers.get("ETag") ?? "", answer: await response.json() };
    }
    return last.answer;
  };
}

/** @param {string} path @param {object} body */
async function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

/** @param {string} environment @param {string} verb @param {object} fields */
export const order = (environment, verb, fields = {}) =>
  post(`api/v1/environments/${encodeURIComponent(environment)}/${verb}`, { ...fields, by: operator() });

/** @param {string} environment @param {string} [host] @returns {Promise<Plan>} */
export const plan = (environment, host) => post("page/plan", { environment, host });
