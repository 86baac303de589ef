// The decisions panel: the search, the list beside the picture, and the chosen node.

import { latestOnly } from "./api.js";
import { $, explain, html, onPick, show } from "./dom.js";
import { reveal, showGraph, zoom } from "./graph.js";
import { layOut } from "./layout.js";
import { count, moment, number } from "./words.js";

const LISTED = 100;
const EMPTY = "Nothing has been logged here yet. Ask the assistant to record its goals and decisions.";
const askGraph = latestOnly();
const askNode = latestOnly();
const askSearch = latestOnly();

let project = null;
let version = "";
let layout = layOut([]);
let chosen = null;
let matches = null;

export async function refreshDecisions(wanted) {
  if (wanted !== project) {
    [project, version, layout, chosen, matches] = [wanted, "", layOut([]), null, null];
    $("#decision-search").value = "";
    draw();
  }
  const data = project && (await askGraph(`${project}/decisions`, { version }));
  if (data && !data.offline) {
    [version, layout] = [data.version ?? "", layOut(data.nodes ?? [])];
    explain($("#decisions"), data.error ?? (!layout.placed.length && EMPTY));
    await search();
  }
  await describe(); // Its files may have changed, though the graph has not.
}

function draw() {
  const { placed, byId } = layout;
  const listed = matches
    ? [...matches].map((id) => byId.get(id)).filter(Boolean)
    : placed.filter((node) => node.type === "goal");
  const rest = listed.length - LISTED;
  show($("#decision-count"), matches && `${number(listed.length)} of `, count(placed.length, "node"));
  show($("#decision-list"),
    html("h3", matches ? count(listed.length, "match", "matches") : count(listed.length, "goal")),
    listed.slice(0, LISTED).map(({ id, type, title }) =>
      html("button", { "data-key": id, "data-node": id, "aria-current": String(id === chosen), title },
        html("i.dot", { class: type }), html("span.cut", title))),
    rest > 0 && html("p.none", `Search to reach the other ${number(rest)}.`));
  showGraph(layout, chosen, matches);
}

/** The server ranks whole words in titles and descriptions. Parts of titles, and IDs, follow. */
async function search() {
  const typed = () => $("#decision-search").value.trim();
  const text = typed();
  const data = text && (await askSearch(`${project}/search`, { text }));
  if (data === null || text !== typed()) return;
  const part = text.toLowerCase();
  const partly = ({ id, title }) => id === part || title.toLowerCase().includes(part);
  const others = layout.placed.filter(partly).map(({ id }) => id);
  matches = text ? new Set([...(data.ids ?? []), ...others]) : null;
  draw();
}

function choose(id) {
  if (!layout.byId.has(id)) return;
  chosen = id;
  draw();
  reveal(layout.byId.get(id));
  describe();
}

async function describe() {
  if (!layout.byId.has(chosen)) return show($("#decision"));
  const node = await askNode(`${project}/decision`, { id: chosen });
  if (!node || node.offline || !chosen) return;
  if (node.error) return show($("#decision"), html("p.none", node.error));
  const parent = layout.byId.get(node.parent);
  const facts = [
    [node.edge === "supersedes" ? "Supersedes" : "From",
      parent && html("button.plain", { "data-node": parent.id }, parent.title)],
    ["Confidence", node.confidence != null && `${node.confidence}%`],
    ["Files", node.files.length > 0 && node.files.map(({ name, changed }) =>
      html("p", html("code", name), " ", changed && html("span.tag.warn", "changed since")))],
    ["Logged", [moment(Date.parse(node.created) / 1000), node.client && ` by ${node.client}`]],
    ["Commit", node.commit && html("code", node.commit.slice(0, 10))],
  ];
  show($("#decision"),
    html("p.about", { class: node.type },
      html("b", node.type), node.standing, html("code.figure", node.id)),
    html("h3", node.title),
    node.description && html("p.description", node.description),
    html("dl", facts.map(([name, value]) => value && [html("dt", name), html("dd", value)])));
}

$("#decision-search").addEventListener("input", async () => {
  await search();
  const best = layout.byId.get(matches?.values().next().value);
  if (best) reveal(best);
});

$("#decision-search").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !matches) return;
  const ids = [...matches];
  choose(ids[(ids.indexOf(chosen) + 1) % ids.length]);
});

onPick($("#decisions"), "node", choose);
onPick($("#zoom"), "step", (step) => zoom(Number(step)));
