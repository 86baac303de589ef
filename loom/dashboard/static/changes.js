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
  explain($("#changes"), data.error ?? (!changes.length && "No tool has changed a file here yet."));
  draw();
}

function draw() {
  const text = $("#change-search").value.trim().toLowerCase();
  const found = changes.filter(({ id, tool, files }) =>
    [id, tool, ...files].some((each) => each.toLowerCase().includes(text)));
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

function row({ id, time, tool, files, count: total, hidden, undone }, chosen) {
  const others = total + hidden - 1;
  return html("button",
    { "data-key": id, "data-change": id, "aria-current": String(chosen), class: undone && "undone" },
    html("time", { title: new Date(time * 1000).toLocaleString() }, moment(time)),
    html("code.cut", files[0] ?? "(denied)"),
    others > 0 && html("small", `+${number(others)}`),
    undone && html("span.tag", "undone"),
    html("span.figure", tool));
}

async function open({ id, count: total, hidden, undone }) {
  const data = await askDiff(`${project}/change`, { id });
  if (!data || opened !== id) return;
  if (data.error) return show($("#diff"), html("p.none", data.error));
  const rest = total - data.files.length;
  show($("#diff"),
    data.files.map(file),
    html("p.none",
      rest > 0 && `Not shown: ${count(rest, "more file")}. `,
      hidden > 0 && `Deny rules hide ${count(hidden, "file")}. `,
      undone ? "To bring it back: " : "To take it back: ",
      html("code", `loom undo ${undone ? "redo " : ""}${id}`)));
}

function file({ name, kind, diff }) {
  const lines = parse(diff);
  const tally = (wanted) => lines.filter((line) => line.kind === wanted).length;
  return html("section",
    html("h3", html("code.cut", name), kind !== "changed" && html("span.tag", kind),
      html("span.figure", html("span.good", `+${tally("added")}`), " ",
        html("span.bad", `−${tally("removed")}`))),
    lines.map(({ kind, before, after, text }) =>
      html("div.line", { class: kind }, html("small", before), html("small", after), html("code", text))));
}

/** The lines of a unified diff, numbered, without the two that name the file. */
function parse(diff) {
  let before = 0;
  let after = 0;
  const body = diff.replace(/^--- [^]*?\n(?=@@ )/m, "");
  return body.split("\n").filter(Boolean).map((text) => {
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
