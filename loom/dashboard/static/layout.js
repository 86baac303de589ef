// Where each node of the decision graph goes: trees that grow to the right, the newest on top.

export const CARD = { width: 222, height: 58 };
const COLUMN = CARD.width + 44;
const ROW = CARD.height + 10;
const MARGIN = 18;

/** Gives each node `children`, `above`, `x` and `y`. It does not recurse: a chain may be long. */
export function layOut(nodes) {
  const byId = new Map(nodes.map((node) => [node.id, { ...node, children: [] }]));
  const roots = [];
  for (const node of byId.values()) {
    node.above = byId.get(node.parent);
    (node.above?.children ?? roots).push(node);
  }
  const placed = [];
  let [right, y] = [0, MARGIN];
  for (const root of roots.reverse()) {
    const waiting = [root];
    while (waiting.length) {
      const node = waiting.pop();
      node.x = node.above ? node.above.x + COLUMN : MARGIN;
      node.y = y;
      right = Math.max(right, node.x + CARD.width);
      if (!node.children.length) y += ROW;
      for (const child of node.children.toReversed()) waiting.push(child);
      placed.push(node);
    }
    y += MARGIN;
  }
  // A parent sits midway along its children, but stays in sight of the first.
  for (const node of placed.toReversed()) {
    const [first, last] = [node.children[0], node.children.at(-1)];
    if (first) node.y = Math.min((first.y + last.y) / 2, node.y + 3 * ROW);
  }
  return { byId, placed, width: right + MARGIN, height: y };
}
