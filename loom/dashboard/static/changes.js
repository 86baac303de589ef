// The change history, and the diff of the chosen change.

import { latestOnly } from "./api.js";
import { $, explain, html, onPick, show } from "./dom.js";
import { count, moment, number } from "./words.js";

const PAGE = 100;
const askList = latestOnly();
const askDiff = latestOnly();

let project = null;
let version = "";
let changes = [];
let picked = null; // Until a change is picked, the newest is shown.
let opened = null;
let room = PAGE;

export async function refreshChanges(wanted) {
  if (wanted !== project) {
    [project, version, changes, picked, room] = [wanted, "", [], null, PAGE];
    $("#change-search").value = "";
    draw();
  }
  const data = project && (await askList(`${project}/changes`, { version }));
  if (!data || data.offline) return;
  [version, changes, opened] = [data.version ?? "", data.changes ?? [], null];
  explain($("#changes"), data.error ?? (!changes.length && "No change is recorded here yet."));
  draw();
}

function draw() {
  const text = $("#change-search").value.trim().toLowerCase();
  const found = changes.filter(({ id, tool, label, files }) =>
    [id, tool, label, ...files].some((each) => each.toLowerCase().includes(text)));
  const chosen = found.find(({ id }) => id === picked) ?? found[0];
  show($("#change-count"), text && `${number(found.length)} of `, count(changes.length, "change"));
  show($("#change-list"),
    found.slice(0, room).map((change) => row(change, change === chosen)),
    found.length > room && html("button.more", { "data-more": "" }, "Show older changes"),
    text && !found.length && html("p.none", "No change matches."));
  if (!chosen) show($("#diff"));
  else if (chosen.id !== opened) open(chosen);
  opened = chosen?.id;
}

function row({ id, time, tool, kind, label, files, count: total, hidden, undone }, chosen) {
  const others = total + hidden - 1;
  return html("button",
    { "data-key": id, "data-change": id, "aria-current": String(chosen), class: undone && "undone" },
    html("time", { title: new Date(time * 1000).toLocaleString() }, moment(time)),
    html("code.cut", kind === "checkpoint" ? label || id : files[0] ?? "(denied)"),
    others > 0 && html("small", `+${number(others)}`),
    undone && html("span.tag", "undone"),
    html("span.figure.cut", { title: label }, kind === "command" ? `${tool}: ${label}` : tool));
}

async function open({ id, kind, hidden, undone }) {
  const data = await askDiff(`${project}/change`, { id });
  if (!data || opened !== id) return;
  if (data.error) return show($("#diff"), html("p.none", data.error));
  if (kind === "checkpoint") {
    return show($("#diff"), html("p.none", "To go back to it: ", html("code", `loom rewind ${id}`)));
  }
  show($("#diff"),
    data.files.map(file),
    html("p.none",
      data.more > 0 && `Not shown: ${count(data.more, "more file")}. `,
      data.uncovered > 0 && `The history does not cover ${count(data.uncovered, "file")}. `,
      hidden > 0 && `Deny rules hide ${count(hidden, "file")}. `,
      undone ? "To bring it back: " : "To take it back: ",
      html("code", `loom undo ${undone ? "redo " : ""}${id}`)));
}

function file({ name, kind, diff, counts }) {
  const lines = parse(diff);
  return html("section",
    html("h3", html("code.cut", name), kind !== "changed" && html("span.tag", kind),
      counts && html("span.figure", html("span.good", `+${number(counts[0])}`), " ",
        html("span.bad", `−${number(counts[1])}`))),
    lines.map(({ kind, before, after, text }) =>
      html("div.line", { class: kind }, html("small", before), html("small", after), html("code", text))));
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

$("#change-search").addEventListener("input", draw);

onPick($("#change-list"), "change", (id) => {
  picked = id;
  $("#diff").scrollTop = 0;
  draw();
});

onPick($("#change-list"), "more", () => {
  room += PAGE;
  draw();
});
