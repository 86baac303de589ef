// Asking the dashboard's server. The token lives in this tab's storage, which no other port shares.

import { amend, viewed } from "./view.js";

export class Refused extends Error {}

/** Takes the token, or a ticket for it, out of the address bar. */
export async function signIn() {
  let token = viewed("token");
  const ticket = viewed("ticket");
  amend({ token: "", ticket: "" });
  if (ticket) {
    const answer = await fetch("token", { headers: { "Loom-Ticket": encodeURIComponent(ticket) } });
    token = (await answer.json()).token;
  }
  if (token) sessionStorage.token = encodeURIComponent(token);
}

/** The answer's data, or null if it is the version that was named. */
export async function ask(path, query = {}, options = {}) {
  const headers = { Authorization: `Bearer ${sessionStorage.token}` };
  const answer = await fetch(`api/${path}?${new URLSearchParams(query)}`, { headers, ...options });
  if (answer.status === 204) return null;
  const data = await answer.json();
  if (!answer.ok) throw new (answer.status === 401 ? Refused : Error)(data.error.message);
  return data;
}

/** An `ask` that resolves to null once a later one has begun, and to `{error}` if it fails. */
export function latestOnly() {
  let latest = 0;
  return async (path, query) => {
    const mine = ++latest;
    const data = await ask(path, query).catch((error) => ({
      error: error.message,
      offline: error instanceof TypeError,
    }));
    return mine === latest ? data : null;
  };
}

/** Runs `work` again and again with a pause between, while the tab can be seen. */
export async function repeat(milliseconds, work) {
  for (;;) {
    if (!document.hidden) await work().catch(reportError);
    await new Promise((resolve) => setTimeout(resolve, milliseconds));
  }
}
