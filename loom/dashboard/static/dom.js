// Building and updating elements. Strings become text nodes: nothing here parses markup.

export const $ = (selector) => document.querySelector(selector);

/** `html("p.note.dim", {title}, ...children)`. The attributes may be left out. */
export const html = (name, ...rest) => build((tag) => document.createElement(tag), name, rest);

export const svg = (name, ...rest) =>
  build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), name, rest);

/** Makes `parent` hold `children`, touching only what differs, so focus and selections last. */
export function show(parent, ...children) {
  const wanted = nodes(children);
  const keys = new Set(wanted.map(keyOf));
  const kept = new Map();
  for (const old of [...parent.childNodes]) {
    if (keys.has(keyOf(old))) kept.set(keyOf(old), old);
    else old.remove();
  }
  let next = parent.firstChild;
  for (const fresh of wanted) {
    const old = keyOf(fresh) ? kept.get(keyOf(fresh)) : next;
    const fits = old?.nodeName === fresh.nodeName && keyOf(old) === keyOf(fresh);
    if (fits) update(old, fresh);
    if (fits && old === next) next = next.nextSibling;
    else parent.insertBefore(fits ? old : fresh, next);
  }
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

/** Calls `act` with the `data-NAME` of what is clicked inside `parent`. */
export function onPick(parent, name, act) {
  parent.addEventListener("click", (event) => {
    const picked = event.target.closest(`[data-${name}]`);
    if (picked) act(picked.dataset[name]);
  });
}

/** Puts a message in place of a panel's content. With none, the content comes back. */
export function explain(panel, message) {
  panel.classList.toggle("blank", Boolean(message));
  panel.querySelector(":scope > .empty").hidden = !message;
  show(panel.querySelector(":scope > .empty"), message);
}

function build(create, name, rest) {
  const [tag, ...classes] = name.split(".");
  const element = create(tag);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (value !== false && value != null) set(element, key, value);
  }
  if (classes.length) element.classList.add(...classes);
  for (const child of nodes(rest)) element.append(child);
  return element;
}

function set(element, name, value) {
  if (name === "style") element.style.cssText = value; // The policy refuses the attribute.
  else element.setAttribute(name, value);
}

function nodes(children) {
  return children
    .flat(Infinity)
    .filter((child) => child || child === 0)
    .map((child) => (child instanceof Node ? child : document.createTextNode(child)));
}

const keyOf = (node) => node.dataset?.key;

function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType === Node.TEXT_NODE) {
    old.data = fresh.data;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) set(old, name, value);
  }
  show(old, [...fresh.childNodes]);
}
