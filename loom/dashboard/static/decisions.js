// The decisions panel: the search and filter, the list beside the picture, and the arrow keys.

import { latestOnly } from "./api.js";
import { showDecision } from "./decision.js";
import { $, explain, html, onPick, show } from "./dom.js";
import { markTags, reveal, showGraph, showInWindow, zoom } from "./graph.js";
import { along, keepInView, onArrows } from "./keys.js";
import { layOut } from "./layout.js";
import { amend, go, onView, viewed } from "./view.js";
import { count, number } from "./words.js";

const LISTED = 100;
const LONGEST_PAUSE_MS = 30_000;
const EMPTY = "Nothing has been logged here yet. Ask the assistant to record its goals and decisions.";
const FILTERS = { stale: "Stale", conflict: "In conflict" };
const NO_MARKS = { stale: new Set(), conflict: new Set(), notes: [] };
const askGraph = latestOnly();
const askMarks = latestOnly();
const askSearch = latestOnly();

let version = "";
let layout = layOut([]);
let marks = NO_MARKS;
let marksDue = 0;
let found = null; // The IDs that the search found, best first.
let searching = null;
let entered = null; // The text on which Enter was last pressed.

export async function refreshDecisions() {
  const project = viewed("project");
  const data = project && (await askGraph(`${project}/decisions`, { version }));
  if (data && !data.offline) {
    const isFirst = !layout.placed.length;
    [version, layout] = [data.version ?? "", layOut(data.nodes ?? [])];
    explain($("#decisions"), data.error ?? (!layout.placed.length && EMPTY));
    await search();
    if (isFirst) reveal(viewed("decision"));
  }
  // A node's files may have changed, though the graph has not.
  await showDecision(layout);
  if (project && performance.now() >= marksDue) refreshMarks(project).catch(reportError);
}

/** Marks cost a reading of every named file, so the pause grows with the time that they took. */
async function refreshMarks(project) {
  const began = performance.now();
  marksDue = Infinity;
  const data = await askMarks(`${project}/marks`);
  if (!data || project !== viewed("project")) return;
  marksDue = performance.now() + Math.min(10 * (performance.now() - began), LONGEST_PAUSE_MS);
  if (data.offline) return;
  const notes = data.notes ?? [`Stale marks and conflicts are not shown. ${data.error}`];
  marks = { stale: new Set(data.stale), conflict: new Set(data.conflict), notes };
  draw();
}

/** The IDs that both the search and the filter let through, or null if neither is in use. */
function matches() {
  const filter = viewed("decision-filter");
  const marked = Object.hasOwn(FILTERS, filter) ? marks[filter] : null;
  const ids = found ?? marked;
  return ids && [...ids].filter((id) => layout.byId.has(id) && (!marked || marked.has(id)));
}

function draw() {
  const { placed, byId } = layout;
  const [chosen, ids] = [viewed("decision"), matches()];
  const listed = ids ? ids.map((id) => byId.get(id)) : placed.filter((node) => node.type === "goal");
  const rest = listed.length - LISTED;
  const isPending = viewed("decision-filter") && marks === NO_MARKS;
  const tally = ids ? count(listed.length, "match", "matches") : count(listed.length, "goal");
  show($("#decision-count"), ids && !isPending && `${number(ids.length)} of `, count(placed.length, "node"));
  show($("#decision-filter"), filter("", "All"), Object.entries(FILTERS).map((each) => filter(...each)));
  show($("#decision-notes"), marks.notes.map((note) => html("p.notice", note)));
  show($("#decision-list"),
    html("h3", isPending ? "Reading the files that they name…" : tally),
    listed.slice(0, LISTED).map(({ id, type, title }) =>
      html("button",
        { "data-key": id, "data-node": id, "aria-current": String(id === chosen), tabindex: -1, title },
        html("i.dot", { class: type }), html("span.cut", title), markTags(marks, id))),
    rest > 0 && html("p.none", `Search, or use the arrow keys, to reach the other ${number(rest)}.`));
  showGraph({ layout, chosen, marks, matches: ids && new Set(ids) });
}

function filter(name, label) {
  const pressed = String(name === viewed("decision-filter"));
  return html("button", { "data-only": name, "aria-pressed": pressed },
    label, name && marks !== NO_MARKS && html("small", number(marks[name].size)));
}

/** Resolves once `found` answers what is in the search box, however often that has changed. */
async function search() {
  searching = searchOnce();
  for (let awaited = null; awaited !== searching; ) await (awaited = searching);
}

/** The server ranks whole words in titles and descriptions. Parts of titles, and IDs, follow. */
async function searchOnce() {
  const text = viewed("decision-search").trim();
  const data = text && (await askSearch(`${viewed("project")}/search`, { text }));
  if (data === null || text !== viewed("decision-search").trim()) return;
  const part = text.toLowerCase();
  const partly = ({ id, title }) => id === part || title.toLowerCase().includes(part);
  const others = layout.placed.filter(partly).map(({ id }) => id);
  found = text ? new Set([...(data.ids ?? []), ...others]) : null;
  draw();
}

function arrowTargets() {
  const node = layout.byId.get(viewed("decision"));
  const ids = matches() ?? layout.placed.map(({ id }) => id);
  return { ...along(ids, node?.id), ArrowLeft: node?.above?.id, ArrowRight: node?.children[0]?.id };
}

keepInView($("#decision-search"));

onView(["project"], () => {
  [version, layout, marks, marksDue, found] = ["", layOut([]), NO_MARKS, 0, null];
  draw();
});

onView(["decision-search", "decision-filter"], async () => {
  entered = null;
  await search();
  reveal(matches()?.[0]);
});

onView(["decision"], () => {
  draw();
  reveal(viewed("decision"));
  showDecision(layout);
});

// The first Enter opens the best match, and each later one the next.
$("#decision-search").addEventListener("keydown", async (event) => {
  if (event.key !== "Enter") return;
  const text = viewed("decision-search");
  await search();
  const ids = matches();
  if (!ids?.length || text !== viewed("decision-search")) return;
  const next = entered === text ? ids.indexOf(viewed("decision")) + 1 : 0;
  entered = text;
  go({ decision: ids[next % ids.length] });
});

for (const element of [$("#graph"), $("#decision-list")]) {
  onArrows(element, arrowTargets, (decision) => {
    amend({ decision });
    showInWindow();
  });
}

onPick($("#decisions"), "node", (decision) => go({ decision }));
onPick($("#decision-filter"), "only", (name) => go({ "decision-filter": name }));
onPick($("#zoom"), "step", (step) => zoom(Number(step)));
