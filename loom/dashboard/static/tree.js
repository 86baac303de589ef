// The supervision tree, as an indented table. In a narrow window, server.css makes it a list.

import { $, html, show, svg } from "./dom.js";
import { noteOn } from "./notes.js";
import { duration, number } from "./words.js";

const ROW = 21; // As in server.css.
const FRESH_SECONDS = 5;
const DECADES = ["", "1 ms", "10", "100", "1 s", "10 s"];
const FIGURES = ["Calls", "Errors", "p50", "p99"];

const isPool = (node) => "calls" in node && "children" in node;

/** The tree as a list, with a pool's workers marked. */
export function everyNode(node, worker = false) {
  const below = (node.children ?? []).flatMap((child) => everyNode(child, isPool(node)));
  return [{ ...node, worker }, ...below];
}

export function showTree(server) {
  const rows = (node, path) => [
    row(node, path, server),
    shownUnder(node, path).map((child) => rows(child, [...path, child.id])),
  ];
  show($("#tree"),
    html("table", html("thead", heading()), html("tbody", rows({ ...server.tree, pid: server.pid }, []))));
}

/** A pool's workers show in its own row. Under a shared pool come its tools. */
function shownUnder(node, path) {
  if (isPool(node)) return node.tools ?? [];
  const isOfGuest = path[1] === "guests"; // It has a pool for every tool, and uses few.
  return (node.children ?? []).filter((child) => !(isOfGuest && isPool(child) && stateOf(child) === "idle"));
}

function stateOf(node) {
  if (!node.state) return "idle"; // A tool of a shared pool has no process of its own.
  if (node.state !== "running") return node.state === "restarting" ? "restarting" : "failed";
  if (node.answers === "failed") return "failed";
  if (node.connected === false) return "restarting";
  if (isPool(node) && node.children.some((worker) => worker.busy)) return "busy";
  return node.children?.length === 0 ? "idle" : "running";
}

function heading() {
  const ticks = DECADES.map((label, at) =>
    svg("text", { x: across(10 ** (at - 1)), y: 14 }, label));
  return html("tr",
    html("th.name", "Child"), html("th.pids", "Process"), html("th.figure", "Restarts"),
    html("th.note", "Notes"),
    FIGURES.map((title) => html("th.figure", title)),
    html("th.plot", { "aria-label": "Latency" }, svg("svg", ticks)));
}

function row(node, path, server) {
  const state = stateOf(node);
  const restarts = Math.max(node.restarts ?? 0, node.worker_restarts ?? 0);
  const crash = node.last_restart ?? node.last_exit;
  const fresh = server.restarts.some(({ tool, ts }) =>
    tool === node.id && Date.now() / 1000 - ts < FRESH_SECONDS);
  const said = node.connected === false ? "connecting" : node.state ?? "running";
  const name = node.command ? `job ${node.id}` : node.id;
  const isCalled = "calls" in node;
  const note = [noteOn(node, path, server), crash && `Last ended: ${crash}`].filter(Boolean).join(" ");
  const figure = (name, label, value) => html(`td.figure.${name}`, { "data-label": label }, value);
  return html("tr",
    { "data-key": `/${path.join("/")}`, class: fresh ? `${state} fresh` : state, style: `--depth:${path.length}` },
    html("th.name.cut", { scope: "row", title: name },
      html("i.dot", { class: state, role: "img", "aria-label": state }), name),
    html("td.pids.cut", said === "running" ? processes(node) : html("span.tag.warn", said)),
    figure("restarts", "restarts", restarts > 0 && html("span.tag.warn", number(restarts))),
    html("td.note.cut", { colspan: !isCalled && FIGURES.length + 2, title: note }, note),
    isCalled && [
      figure("calls", "calls", node.calls > 0 && number(node.calls)),
      figure("bad", "errors", node.errors > 0 && number(node.errors)),
      figure("median", "p50", duration(node.p50_ms)),
      figure("tail", "p99", duration(node.p99_ms)),
      html("td.plot", plot(node, server.calls)),
    ]);
}

function processes(node) {
  const workers = (isPool(node) ? node.children : [node]).filter((worker) => worker.pid);
  const title = workers.map((worker) => worker.pid).join(" ");
  return [
    workers.slice(0, 1).map(({ pid, busy }) => html("span.pid", { class: busy && "busy" }, pid)),
    workers.length > 1 && html("small", { title }, `+${workers.length - 1}`),
  ];
}

/** A place on the logarithmic axis, which runs from 0.1 ms to a minute. */
const across = (ms) => `${(4 + 16 * Math.min(Math.max(Math.log10(ms) + 1, 0), 5.8)).toFixed(1)}%`;

function plot({ id, p50_ms, p99_ms, tools }, calls) {
  const upright = (name, ms, y1, y2) => svg(name, { x1: across(ms), x2: across(ms), y1, y2 });
  const names = Array.isArray(tools) ? tools.map((tool) => tool.id) : [id]; // An upstream's is a count.
  const y = ROW / 2;
  return svg("svg",
    DECADES.map((_, at) => upright("line.grid", 10 ** (at - 1), 0, ROW)),
    p50_ms != null && [
      svg("line.span", { x1: across(p50_ms), x2: across(p99_ms), y1: y, y2: y }),
      calls.filter((call) => names.includes(call.tool)).map(({ error, duration_ms }) =>
        upright(error ? "line.call.failed" : "line.call", duration_ms, y - 4, y + 4)),
      svg("circle.p50", { cx: across(p50_ms), cy: y, r: 4 }),
    ]);
}
