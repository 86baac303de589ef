// A list of any length. Only the items in sight are in the document, so each states its height.

import { show } from "./dom.js";

const MARGIN = 300;

export class Scroller {
  /** Each has a `key`, a `height` in pixels and a `draw` function, and is given its `top`. */
  #items = [];
  #byKey = new Map();
  #element;

  /** `element` scrolls, and has one child, which holds the items. */
  constructor(element) {
    this.#element = element;
  }

  /** Replaces the items. The first of the `held` keys that remains keeps its place on the screen. */
  set(items, held = []) {
    let height = 0;
    for (const item of items) [item.top, height] = [height, height + item.height];
    const before = this.#byKey;
    this.#items = items;
    this.#byKey = new Map(items.map((item) => [item.key, item]));
    const key = held.find((each) => before.has(each) && this.#byKey.has(each));
    const { scrollTop, clientHeight, firstElementChild: sheet } = this.#element;
    const top = key ? Math.max(0, scrollTop + this.#byKey.get(key).top - before.get(key).top) : 0;
    // A list that is shorter than its window must still be able to scroll that far.
    sheet.style.height = `${Math.max(height, top && top + clientHeight)}px`;
    if (top !== scrollTop) this.#element.scrollTop = top;
  }

  inSight(margin = 0) {
    const { scrollTop, clientHeight } = this.#element;
    return this.#items.filter(({ top, height }) =>
      top + height > scrollTop - margin && top < scrollTop + clientHeight + margin);
  }

  draw() {
    show(this.#element.firstElementChild, this.inSight(MARGIN).map(({ key, top, height, draw }) => {
      const element = draw();
      element.dataset.key = key;
      element.style.cssText = `top: ${top}px; height: ${height}px`;
      return element;
    }));
  }

  /** Scrolls as little as will show an item, below the `covered` pixels at the top. */
  reveal(key, covered) {
    const item = this.#byKey.get(key);
    if (!item) return;
    const { scrollTop, clientHeight } = this.#element;
    const least = item.top + item.height - clientHeight;
    this.#element.scrollTop = Math.min(Math.max(scrollTop, least), item.top - covered);
  }
}
