// The changes panel: the history as a list, and the chosen change beside it.

import { latestOnly } from "./api.js";
import { showChange } from "./diff.js";
import { $, explain, html, onPick, show } from "./dom.js";
import { along, keepInView, onArrows } from "./keys.js";
import { amend, go, onView, viewed } from "./view.js";
import { count, moment, number } from "./words.js";

const PAGE = 100;
const NONE = { version: "", changes: [], found: 0, total: 0 };
const askList = latestOnly();

let list = NONE;
let limit = PAGE;

export async function refreshChanges() {
  const [project, text] = [viewed("project"), viewed("change-search")];
  const data = project && (await askList(`${project}/changes`, { version: list.version, text, limit }));
  if (data && !data.offline) {
    list = { ...NONE, ...data, project, text };
    explain($("#changes"), data.error ?? (!list.total && "No change is recorded here yet."));
  }
  // The newest becomes the choice, so that a later write cannot take its place.
  const isCurrent = list.project === project && list.text === viewed("change-search");
  if (isCurrent && !viewed("change")) amend({ change: list.changes[0]?.id });
  await draw();
}

function draw() {
  const { changes, found, total, text } = list;
  const chosen = viewed("change");
  const stop = changes.find(({ id }) => id === chosen) ?? changes[0];
  show($("#change-count"), text && `${number(found)} of `, count(total, "change"));
  show($("#change-list"),
    changes.map((change) => row(change, change.id === chosen, change === stop)),
    found > changes.length && html("button.more", { "data-more": "" }, "Show older changes"),
    text && !found && html("p.none", "No change matches."));
  return showChange($("#diff"), chosen, viewed("change-search"));
}

function row({ id, time, tool, kind, label, first, match, count: total, hidden, undone }, chosen, stop) {
  const others = total + hidden - 1;
  return html("button",
    {
      "data-key": id,
      "data-change": id,
      "aria-current": String(chosen),
      tabindex: stop ? 0 : -1,
      class: undone && "undone",
    },
    html("time", moment(time)),
    html("code.cut", kind === "checkpoint" ? label || id : match ?? first ?? "(denied)"),
    others > 0 && html("small", `+${number(others)}`),
    undone && html("span.tag", "undone"),
    html("span.figure.cut", { title: label }, kind === "command" ? `${tool}: ${label}` : tool));
}

keepInView($("#change-search"), { change: "" });

onView(["project"], () => {
  [list, limit] = [NONE, PAGE];
  draw();
});
onView(["change-search"], refreshChanges);
onView(["change"], draw);

onPick($("#change-list"), "change", (change) => go({ change }));
onPick($("#change-list"), "more", () => {
  limit += PAGE;
  refreshChanges();
});

onArrows($("#change-list"), () => along(list.changes.map(({ id }) => id), viewed("change")), (change) => {
  amend({ change });
  $('#change-list [aria-current="true"]').focus();
});
