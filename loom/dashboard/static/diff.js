// One change: the command that reverses it, and its diff. Whatever is left out is counted.

import { latestOnly } from "./api.js";
import { html, onPick, show } from "./dom.js";
import { viewed } from "./view.js";
import { count, moment, number } from "./words.js";

const views = new WeakMap();

/**
 * Shows a change of the viewed project in `container`, or nothing if `id` is empty.
 * If some of its files have `text` in their names, it shows only those.
 * Call it again to bring it up to date: what the reader has opened stays open.
 */
export async function showChange(container, id, text = "") {
  if (!views.has(container)) listen(container);
  const project = viewed("project");
  const key = JSON.stringify([project, id, text]);
  if (views.get(container)?.key !== key) {
    views.set(container, { key, project, id, text, pages: 1, wholes: new Map(), ask: latestOnly() });
    container.classList.add("diff");
    show(container); // Or the last change's command would stand under this one's name.
    container.scrollTop = 0;
  }
  if (id) await load(container);
}

/** One file's heading and lines. `after` follows them. */
export function fileDiff({ name, kind, diff, counts }, after) {
  return html("section", { "data-key": name },
    html("h3",
      html("code.cut", { title: name }, name),
      kind !== "changed" && html("span.tag", kind),
      counts && html("span.figure",
        html("span.good", `+${number(counts[0])}`), " ", html("span.bad", `−${number(counts[1])}`))),
    parse(diff).map(({ kind, before, after, text }) =>
      html("div.line", { class: kind }, html("small", before), html("small", after), html("code", text))),
    after);
}

async function load(container) {
  const view = views.get(container);
  const { project, id, text, pages } = view;
  const version = view.data?.version ?? "";
  const data = await view.ask(`${project}/change`, { id, text, pages, version });
  if (!data || (data.offline && view.data)) return;
  view.data = data;
  draw(container);
}

async function loadWhole(container, name) {
  const view = views.get(container);
  const whole = view.wholes.get(name) ?? { lines: [], ask: latestOnly() };
  view.wholes.set(name, whole);
  const page = await whole.ask(`${view.project}/diff`, { id: view.id, name, start: whole.lines.length });
  if (!page) return;
  whole.error = page.error;
  if (!page.error) [whole.lines, whole.more] = [whole.lines.concat(page.lines), page.more];
  draw(container);
}

function draw(container) {
  const { data, wholes } = views.get(container);
  if (!data) return;
  if (data.error) return show(container, html("p.none", data.error));
  show(container,
    summary(data),
    data.files.map((file) => expandable(file, wholes.get(file.name))),
    data.more > 0 && html("p.rest", `Not shown: ${count(data.more, "more file")}. `,
      html("button", { "data-more-files": "" }, "Show more files")));
}

function summary({ id, time, kind, tool, label, undone, command, unmatched, hidden, uncovered }) {
  const purpose = kind === "checkpoint" ? "go back to it" : undone ? "bring it back" : "take it back";
  const gaps = [
    unmatched > 0 && `The filter leaves out ${count(unmatched, "file")}. `,
    uncovered > 0 && `The history does not cover ${count(uncovered, "file")}. `,
    hidden > 0 && `Deny rules hide ${count(hidden, "file")}. `,
  ].filter(Boolean);
  return html("header", { "data-key": id },
    html("p",
      html("time", moment(time)), html("b", tool || kind), html("code.cut", { title: label }, label),
      undone && html("span.tag", "undone")),
    command && html("p",
      html("small", `To ${purpose}:`), html("code.command", command),
      html("button", { "data-copy": command }, "Copy")),
    gaps.length > 0 && html("p.warn", gaps));
}

/** A file with as much of its diff as has been fetched, and the way to the rest. */
function expandable(file, whole) {
  const isOpen = whole?.lines.length > 0;
  const diff = isOpen ? [file.remark, ...whole.lines].join("\n") : file.diff;
  const { more, clipped } = isOpen ? whole : file;
  return fileDiff({ ...file, diff }, (more > 0 || clipped) && html("p.rest",
    more > 0 && `Not shown: ${count(more, "more line")}. `,
    clipped && "Long lines are shortened. ",
    html("button", { "data-whole": file.name }, isOpen ? "Show more lines" : "Show the whole diff"),
    whole?.error && html("span.bad", ` ${whole.error}`)));
}

/** The lines of a unified diff, numbered. */
function parse(diff) {
  let before = 0;
  let after = 0;
  return diff.split("\n").filter(Boolean).map((text) => {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(text);
    if (hunk) [before, after] = [Number(hunk[1]), Number(hunk[2])];
    const mark = before || after ? text[0] : "";
    if (mark === "+") return { kind: "added", after: after++, text };
    if (mark === "-") return { kind: "removed", before: before++, text };
    if (mark === " ") return { kind: "same", before: before++, after: after++, text };
    return { kind: "remark", text };
  });
}

function listen(container) {
  onPick(container, "whole", (name) => loadWhole(container, name));
  container.addEventListener("click", async ({ target }) => {
    if ("moreFiles" in target.dataset) {
      views.get(container).pages += 1;
      await load(container);
    } else if (target.dataset.copy) {
      await navigator.clipboard.writeText(target.dataset.copy);
      show(target, "Copied");
    }
  });
}
