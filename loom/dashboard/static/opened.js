// The open row: what it was for, how it ended, its buttons, and its output and diff.

import { latestOnly } from "./api.js";
import { buttonsFor } from "./buttons.js";
import { showChange } from "./diff.js";
import { $, html, onPick, show } from "./dom.js";
import { classesOf, dayOf, endingOf, isTrouble, mark, nameOf, timeOfDay, timeTaken } from "./row.js";
import { go, viewed } from "./view.js";

const askRow = latestOnly();

let wanted = "";
let row = null;

export const openedRow = () => row;

/** Opens the row with this ID, or brings it up to date. An empty ID closes it. */
export async function showOpened(project, id) {
  wanted = id;
  const data = id ? await askRow(`${project}/row`, { id }) : {};
  if (!data || data.offline || id !== wanted) return;
  const isAnother = data.id !== row?.id;
  row = data.id ? data : null;
  $("#opened").hidden = !id;
  show($("#opened-title"), row && title(row));
  show($("#opened-text"), row ? description(row) : html("p.none", data.error));
  const change = row?.change?.kind === "checkpoint" ? null : row?.change;
  showChange($("#opened-diff"), change?.id ?? "", viewed("find"));
  if (isAnother) $("#opened-body").scrollTop = 0;
}

function title(row) {
  return [
    html("h3.cut", { class: classesOf(row) }, mark(row), nameOf(row)),
    row.change && buttonsFor(row),
  ];
}

function description(row) {
  const facts = [
    `${dayOf(row.time)}, ${timeOfDay(row.time)}`,
    row.state !== "running" && timeTaken(row),
    row.client && `by ${row.client}`,
    (row.folder || row.place) && `in ${row.folder || row.place}`,
    row.change && `${row.change.kind === "checkpoint" ? "checkpoint" : "change"} ${row.change.id}`,
    row.change?.undone && "undone",
  ];
  const isProse = row.kind === "prompt" || row.kind === "decision";
  return [
    row.subject && html(isProse ? "p.subject" : "code.subject", row.subject),
    endingOf(row) && html("p.ending", { class: isTrouble(row) && classesOf(row) }, endingOf(row)),
    html("small", facts.filter(Boolean).join(" · ")),
    row.parent && html("button.plain", { "data-row": row.parent }, "Open the call that started it"),
    row.decision && html("button.plain", { "data-decision": row.decision }, "Show it among the decisions"),
    row.output && html(isProse ? "p.subject" : "pre", row.output),
  ];
}

onPick($("#opened-text"), "decision", (decision) => {
  go({ decision });
  $("#decisions").scrollIntoView();
});
