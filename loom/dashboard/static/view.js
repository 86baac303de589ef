// What is being looked at. It is kept after the address's `#`, so reload, Back and bookmarks work.
//
// A panel draws from `viewed(name)`, calls `go` when the user chooses something, and draws again
// in `onView`. It keeps no copy of the choice.

const listeners = [];

const current = () => new URLSearchParams(location.hash.slice(1));

/** One part of the view, such as "project" or "change". It is "" if nothing is chosen. */
export const viewed = (name) => current().get(name) ?? "";

/** Changes some parts of the view, as a step that Back takes back. An empty value removes a part. */
export const go = (parts) => move("pushState", parts);

/** Like `go`, but makes no step: for typing, arrow keys, and choices that the page makes itself. */
export const amend = (parts) => move("replaceState", parts);

/** The parts for going to another project. The others named things in the old one, so they go. */
export const inProject = (project) =>
  ({ ...Object.fromEntries([...current().keys()].map((name) => [name, ""])), project });

/** Calls `listener` whenever one of the named parts has changed, for whatever reason. */
export function onView(names, listener) {
  listeners.push({ names, listener, seen: valuesOf(names) });
}

const valuesOf = (names) => JSON.stringify(names.map(viewed));

function move(method, parts) {
  const next = current();
  for (const [name, value] of Object.entries(parts)) {
    if (value) next.set(name, value);
    else next.delete(name);
  }
  if (String(next) === String(current())) return;
  history[method](null, "", next.size ? `#${next}` : location.pathname);
  announce();
}

function announce() {
  for (const each of listeners) {
    const values = valuesOf(each.names);
    if (values === each.seen) continue;
    each.seen = values;
    each.listener();
  }
}

addEventListener("popstate", announce);
