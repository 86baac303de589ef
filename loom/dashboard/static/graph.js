// The picture of the decision graph. Only what is in sight is in the document.
// So cards never take the focus: the picture keeps it, and names the chosen card as the active one.

import { $, html, show, svg } from "./dom.js";
import { CARD, layOut } from "./layout.js";

const SCALES = [0.3, 0.45, 0.65, 0.85, 1, 1.25];
const OVERSCAN = 200;
const view = $("#graph");

let picture = { layout: layOut([]), chosen: null, matches: null };
let scale = 1;

/** It takes `layout`, `chosen`, `marks`, and `matches`: a set of IDs, or null for no filter. */
export function showGraph(wanted) {
  picture = wanted;
  draw();
}

export const markTags = ({ stale, conflict }, id) => [
  stale.has(id) && html("span.tag.warn", "stale"),
  conflict.has(id) && html("span.tag.bad", "conflict"),
];

/** Gives the picture the focus, and scrolls the window to the chosen card, clear of the header. */
export function showInWindow() {
  view.focus({ preventScroll: true });
  ($("#chosen-card") ?? view).scrollIntoView({ block: "nearest", inline: "nearest" });
}

/** Scrolls the picture to a node, unless it is in sight. */
export function reveal(id) {
  if (!picture.layout.byId.has(id)) return;
  const { x, y } = picture.layout.byId.get(id);
  const { left, top, right, bottom } = sight(0);
  if (x < left || x + CARD.width > right) {
    view.scrollLeft = (x + CARD.width / 2) * scale - view.clientWidth / 2;
  }
  if (y < top || y + CARD.height > bottom) {
    view.scrollTop = (y + CARD.height / 2) * scale - view.clientHeight / 2;
  }
}

export function zoom(step) {
  const { left, top, right, bottom } = sight(0);
  scale = SCALES[SCALES.indexOf(scale) + step] ?? scale;
  draw();
  view.scrollTo(
    left && ((left + right) * scale - view.clientWidth) / 2,
    top && ((top + bottom) * scale - view.clientHeight) / 2,
  );
}

function sight(margin) {
  return {
    left: view.scrollLeft / scale - margin,
    top: view.scrollTop / scale - margin,
    right: (view.scrollLeft + view.clientWidth) / scale + margin,
    bottom: (view.scrollTop + view.clientHeight) / scale + margin,
  };
}

function draw() {
  const { layout, chosen } = picture;
  $("#extent").style.cssText = `width:${layout.width * scale}px;height:${layout.height * scale}px`;
  $("#sheet").style.transform = `scale(${scale})`;
  const { left, top, right, bottom } = sight(OVERSCAN);
  const crosses = (a, b) =>
    a.x < right && b.x + CARD.width > left &&
    Math.min(a.y, b.y) < bottom && Math.max(a.y, b.y) + CARD.height > top;
  // Siblings share a trunk, so of those out of sight the outermost two draw all that shows.
  const linked = (node) => node.above && crosses(node.above, node) &&
    ((node.y + CARD.height > top && node.y < bottom) ||
      node === node.above.children[0] || node === node.above.children.at(-1));
  const trail = new Set();
  for (let node = layout.byId.get(chosen); node; node = node.above) trail.add(node);
  const links = layout.placed.filter(linked).sort((a, b) => trail.has(a) - trail.has(b));
  show($("#sheet"),
    svg("svg", { "aria-hidden": "true" }, links.map((node) => link(node, trail.has(node)))),
    layout.placed.filter((node) => node.id === chosen || crosses(node, node)).map(card));
  if (trail.size) view.setAttribute("aria-activedescendant", "chosen-card");
  else view.removeAttribute("aria-activedescendant");
}

function link({ above, x, y, edge }, lit) {
  const [fromX, fromY, toY] = [above.x + CARD.width, above.y + CARD.height / 2, y + CARD.height / 2];
  const trunk = (fromX + x) / 2;
  const bend = Math.min(10, Math.abs(toY - fromY) / 2);
  const rise = Math.sign(toY - fromY) * bend;
  return svg("path", {
    class: lit ? `${edge} lit` : edge,
    d: `M${fromX} ${fromY}H${trunk - bend}q${bend} 0 ${bend} ${rise}` +
      `V${toY - rise}q0 ${rise} ${bend} ${rise}H${x}`,
  });
}

function card({ id, type, title, edge, standing, confidence, x, y }) {
  const { chosen, marks, matches } = picture;
  const words = new Set([edge, standing].filter((word) => word && !["leads_to", "active"].includes(word)));
  return html("div.card",
    {
      "data-key": id,
      "data-node": id,
      id: id === chosen && "chosen-card",
      role: "option",
      "aria-selected": String(id === chosen),
      class: [type, standing, matches && (matches.has(id) ? "match" : "miss")].join(" "),
      style: `left:${x}px;top:${y}px;width:${CARD.width}px;height:${CARD.height}px`,
      title,
    },
    html("span.about", html("b", type), html("span.cut", [...words].join(", ")), markTags(marks, id),
      confidence != null && html("span.figure", `${confidence}%`)),
    html("span.title", title));
}

view.addEventListener("scroll", draw);
view.addEventListener("focus", () => view.matches(":focus-visible") && showInWindow());
new ResizeObserver(draw).observe(view);

view.addEventListener("pointerdown", (event) => {
  const onScrollbar = event.target === view &&
    (event.offsetX >= view.clientWidth || event.offsetY >= view.clientHeight);
  if (event.pointerType === "mouse" && !event.button && !onScrollbar && !event.target.closest(".card")) {
    view.setPointerCapture(event.pointerId);
  }
});

view.addEventListener("pointermove", (event) => {
  if (view.hasPointerCapture(event.pointerId)) view.scrollBy(-event.movementX, -event.movementY);
});
