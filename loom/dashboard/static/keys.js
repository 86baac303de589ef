// Moving through a list with the arrow keys, and keeping a search box in the view.

import { amend, onView, viewed } from "./view.js";

// Each move rewrites the address, and a browser ignores a page that does that too often.
const REPEAT_MS = 110;

/** Calls `move` with the ID that a key leads to. `targets()` gives an ID for each key that it uses. */
export function onArrows(element, targets, move) {
  let moved = 0;
  element.addEventListener("keydown", (event) => {
    const ids = targets();
    if (!(event.key in ids) || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    if (!ids[event.key] || (event.repeat && event.timeStamp - moved < REPEAT_MS)) return;
    moved = event.timeStamp;
    move(ids[event.key]);
  });
}

/** Where the keys of a list lead from `current`, which need not be in it. */
export function along(ids, current) {
  const at = ids.indexOf(current);
  return { ArrowUp: ids[Math.max(at - 1, 0)], ArrowDown: ids[at + 1], Home: ids[0], End: ids.at(-1) };
}

/** Keeps a search box and the part of the view that has its ID alike. Typing also sets `others`. */
export function keepInView(input, others = {}) {
  const follow = () => {
    if (input.value !== viewed(input.id)) input.value = viewed(input.id);
  };
  input.addEventListener("input", () => amend({ ...others, [input.id]: input.value }));
  onView([input.id], follow);
  follow();
}
