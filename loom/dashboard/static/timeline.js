// The activity panel: its filters, and its list, which holds still while it is being read.

import { $, html, onPick, show } from "./dom.js";
import { openedRow, showOpened } from "./opened.js";
import { dayOf, drawRow, heightOf } from "./row.js";
import { Rows } from "./rows.js";
import { Scroller } from "./scroller.js";
import { amend, go, onView, viewed } from "./view.js";
import { count } from "./words.js";

const DAY_HEIGHT = 28;
const NEAR_THE_END = 1500;
const PAUSE_MS = 150;
const POINTING_MS = 3000;
const NO_FILTER = { find: "", kind: "", failed: "", only: "" };
const list = $("#timeline");
const scroller = new Scroller(list);

let source = null; // The project and the filter that `rows` is for, as text.
let rows = null;
let listed = [];
let trouble = "";
let cursor = ""; // The row that the arrow keys are on.
let seeksOpened = true; // Whether the list has yet to scroll to the open row.
let newestSeen = Infinity;
let pointed = { id: "", at: -Infinity };
let busy = null;
let pause;

export async function refreshTimeline() {
  const project = viewed("project");
  const server = viewed("only") && viewed("server");
  const filter = { text: viewed("find"), kind: viewed("kind"), failed: viewed("failed"), server };
  if (source !== JSON.stringify([project, filter])) {
    [source, rows, seeksOpened] = [JSON.stringify([project, filter]), new Rows(project, filter), true];
    showFilter();
  }
  if (!project || busy === rows) return;
  const mine = (busy = rows);
  const before = mine.all;
  const failure = await mine.refresh(before ? oldestWanted() : Infinity).catch((error) => error);
  if (mine !== rows) return;
  busy = null;
  if (failure instanceof TypeError) return; // The dashboard is offline, and the header says so.
  trouble = failure?.message ?? "";
  if (failure) source = null; // With its deny rules unknown, a project shows nothing.
  if (failure || rows.all !== before) arrange(failure ? [] : rows.all, before ? heldRows() : []);
  draw();
  if (failure || rows.all !== before) await followOpened(false);
}

/** The time of the oldest row that is in sight or open. Near the end, that of the last one. */
function oldestWanted() {
  const last = scroller.inSight(NEAR_THE_END).findLast(({ row }) => row)?.row;
  return Math.min(last?.time ?? Infinity, openedRow()?.time ?? Infinity);
}

/** The rows that must not move, the most important first. With none, the list shows the newest. */
function heldRows() {
  const inSight = scroller.inSight().filter(({ row }) => row).map(({ key }) => key);
  const chosen = [
    performance.now() - pointed.at < POINTING_MS && pointed.id,
    list.matches(":focus-visible") && cursor,
    openedRow()?.id,
  ].filter((id) => inSight.includes(id));
  return chosen.length || list.scrollTop > 0 ? [...chosen, ...inSight] : [];
}

function arrange(all, held) {
  const items = [];
  let dayBegan = Infinity;
  for (const [index, row] of all.entries()) {
    if (row.time < dayBegan) {
      dayBegan = new Date(row.time * 1000).setHours(0, 0, 0, 0) / 1000;
      const heading = () => html("div.day", { role: "presentation" }, dayOf(row.time));
      items.push({ key: `day ${dayBegan}`, height: DAY_HEIGHT, draw: heading });
    }
    items.push({ key: row.id, height: heightOf(row), row, draw: () => option(row, index) });
  }
  listed = all;
  scroller.set(items, held);
}

function option(row, index) {
  return drawRow(row, {
    id: `row-${row.id}`,
    role: "option",
    "aria-selected": String(row.id === openedRow()?.id),
    "aria-posinset": index + 1,
    "aria-setsize": rows.hasOlder ? -1 : listed.length,
    "data-cursor": row.id === cursor && "",
  });
}

function draw() {
  const open = openedRow()?.id;
  if (seeksOpened && open && listed.some(({ id }) => id === open)) {
    [cursor, seeksOpened] = [open, false];
    scroller.reveal(open, DAY_HEIGHT);
  }
  scroller.draw();
  list.setAttribute("aria-activedescendant", `row-${cursor}`);

  const first = scroller.inSight().find(({ row }) => row)?.row;
  if (list.scrollTop < 1) newestSeen = listed[0]?.time ?? Infinity;
  const unseen = listed.findIndex(({ time }) => time <= newestSeen);
  show($("#day"), first && dayOf(first.time));
  $("#newest").hidden = list.scrollTop < 1;
  show($("#newest"), unseen > 0 ? `↑ ${count(unseen, "new row")}` : "↑ Newest");
  $("#newest").classList.toggle("primary", unseen > 0);

  show($("#activity-count"), count(listed.length, "row"), rows.hasOlder && " and older ones");
  show($("#activity-notices"), rows.notices.join(" "));
  $("#no-rows").hidden = listed.length > 0 || !(rows.all || trouble);
  show($("#no-rows"), trouble || absence());
}

function absence() {
  if (Object.keys(NO_FILTER).some(viewed)) {
    return [html("b", "No row matches."), html("button.plain", { "data-clear": "" }, "Clear the filters")];
  }
  return [html("b", "Nothing has been done here yet."), "Prompts, calls and changes appear as they happen."];
}

function showFilter() {
  if ($("#find").value.trim() !== viewed("find")) $("#find").value = viewed("find");
  $("#kind").value = viewed("kind");
  for (const button of $("#toggles").children) {
    button.setAttribute("aria-pressed", String(Boolean(viewed(button.dataset.toggle))));
  }
}

async function followOpened(seeks) {
  await showOpened(viewed("project"), viewed("row"));
  seeksOpened ||= seeks;
  if (rows) draw();
}

/** A browser allows only so many changes of the address, so a burst of keys makes one. */
function amendSoon(parts) {
  clearTimeout(pause);
  pause = setTimeout(amend, PAUSE_MS, parts);
}

function open(row) {
  clearTimeout(pause);
  go({ row });
}

function moveCursor(index) {
  cursor = listed[Math.max(0, Math.min(index, listed.length - 1))]?.id ?? "";
  scroller.reveal(cursor, DAY_HEIGHT);
  draw();
  $("[data-cursor]")?.scrollIntoView({ block: "nearest" });
}

list.addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const at = listed.findIndex(({ id }) => id === cursor);
  const page = Math.max(1, scroller.inSight().length - 2);
  const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -Infinity, End: Infinity };
  if (event.key in steps) {
    moveCursor(at + steps[event.key]);
    if (viewed("row")) amendSoon({ row: cursor });
  } else if (event.key === "Enter" || event.key === " ") open(cursor);
  else return;
  event.preventDefault();
});

list.addEventListener("focus", () => {
  const inSight = scroller.inSight(-DAY_HEIGHT).filter(({ row }) => row);
  if (!inSight.some(({ key }) => key === cursor)) cursor = inSight[0]?.key ?? "";
  draw();
});

list.addEventListener("pointermove", (event) => {
  pointed = { id: event.target.closest(".row")?.dataset.row, at: performance.now() };
});

list.addEventListener("scroll", () => {
  draw();
  if (rows.hasOlder && oldestWanted() <= listed.at(-1)?.time) refreshTimeline();
});

$("#activity").addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || event.target === $("#find")) return;
  open("");
  list.focus();
});

$("#newest").addEventListener("click", () => {
  arrange(listed, []);
  draw();
});

$("#find").addEventListener("input", (event) => amendSoon({ find: event.target.value.trim() }));
$("#kind").addEventListener("change", (event) => go({ kind: event.target.value }));
onPick($("#toggles"), "toggle", (name) => go({ [name]: viewed(name) ? "" : "1" }));
onPick($("#no-rows"), "clear", () => go(NO_FILTER));
onPick($("#activity"), "row", open);
onView(["project", "server", ...Object.keys(NO_FILTER)], refreshTimeline);
onView(["project", "row"], () => followOpened(viewed("row") !== cursor));
new ResizeObserver(() => rows && draw()).observe(list);
