// The supervision tree. Its branches end in the rows of a table, which holds each leaf's figures.

import { $, html, show, svg } from "./dom.js";
import { duration, number } from "./words.js";

const ROW = 21; // As in server.css.
const COLUMNS = [10, 88, 194];
const LEAVES = 276;
const FRESH_SECONDS = 5;
const DECADES = ["", "1 ms", "10", "100", "1 s", "10 s"];

const isTool = (node) => "calls" in node && "children" in node;

/** The tree as a list, with a tool's workers marked. */
export function everyNode(node, worker = false) {
  const below = (node.children ?? []).flatMap((child) => everyNode(child, isTool(node)));
  return [{ ...node, worker }, ...below];
}

export function showTree(server) {
  const leaves = [];
  const branches = [];
  const forks = [];

  function place(node, depth, path) {
    const state = stateOf(node);
    if (isTool(node) || !node.children?.length) {
      leaves.push(row(node, path, state, server));
      return { x: LEAVES, y: (leaves.length - 0.5) * ROW, state };
    }
    const below = node.children.map((child) => place(child, depth + 1, `${path}/${child.id}`));
    const x = COLUMNS[Math.min(depth, COLUMNS.length - 1)];
    const at = { x, y: (below[0].y + below.at(-1).y) / 2, state };
    const width = 26 + 6.8 * node.id.length + (node.restarts ? 24 : 0);
    branches.push(...below.map((end) => ({ ...end, d: curve(x + width, at.y, end) })));
    forks.push(fork(node, at, width));
    return at;
  }

  place(server.tree, 0, "");
  branches.sort((a, b) => (b.state === "idle") - (a.state === "idle"));
  show($("#tree"),
    svg("svg.branches", { width: LEAVES, height: leaves.length * ROW },
      branches.map(({ d, state }) => svg("path", { d, class: state })), forks),
    html("table", html("thead", heading()), html("tbody", leaves)));
}

function stateOf(node) {
  if (node.state !== "running") return node.state === "restarting" ? "restarting" : "failed";
  if (node.connected === false) return "restarting";
  if (isTool(node) && node.children.some((worker) => worker.busy)) return "busy";
  return node.children?.length === 0 ? "idle" : "running";
}

/** It turns early and then runs level, so that it passes clear of the deeper forks. */
function curve(x, y, end) {
  const turned = Math.min(end.x, x + (end.x === LEAVES && x > COLUMNS[1] ? 110 : 40));
  const middle = (x + turned) / 2;
  return `M${x} ${y}C${middle} ${y} ${middle} ${end.y} ${turned} ${end.y}H${end.x}`;
}

function fork(node, { x, y, state }, width) {
  return svg("g.fork", { transform: `translate(${x} ${y})`, class: state },
    svg("title", node.last_exit ?? node.state),
    svg("rect", { y: -10, width, height: 20, rx: 10 }),
    svg("circle", { cx: 10, r: 3 }),
    svg("text", { x: 18, y: 4 }, node.id, node.restarts > 0 && svg("tspan", ` ↻${node.restarts}`)));
}

function heading() {
  const ticks = DECADES.map((label, at) =>
    svg("text", { x: across(10 ** (at - 1)), y: 14 }, label));
  return html("tr",
    html("th.name", "Child"), html("th.pids", "Process"),
    ["Restarts", "Calls", "Errors", "p50", "p99"].map((title) => html("th.figure", title)),
    html("th.plot", { "aria-label": "Latency" }, svg("svg", ticks)));
}

function row(node, path, state, server) {
  const restarts = Math.max(node.restarts ?? 0, node.worker_restarts ?? 0);
  const crash = node.last_restart ?? node.last_exit;
  const fresh = server.restarts.some(({ tool, ts }) =>
    tool === node.id && Date.now() / 1000 - ts < FRESH_SECONDS);
  const said = node.connected === false ? "connecting" : node.state;
  const name = node.command ? `job ${node.id}` : node.id;
  return html("tr", { "data-key": path, class: fresh ? `${state} fresh` : state },
    html("th.name.cut", { scope: "row", title: node.command ?? node.url ?? name },
      html("i.dot", { class: state, role: "img", "aria-label": state }), name),
    html("td.pids.cut", said === "running" ? processes(node) : html("span.tag.warn", said)),
    html("td.figure.restarts", restarts > 0 &&
      html("span.tag.warn", { title: crash }, number(restarts))),
    html("td.figure", node.calls > 0 && number(node.calls)),
    html("td.figure.bad", node.errors > 0 && number(node.errors)),
    html("td.figure", duration(node.p50_ms)),
    html("td.figure", duration(node.p99_ms)),
    html("td.plot", plot(node, server.calls)));
}

function processes(node) {
  const workers = (isTool(node) ? node.children : [node]).filter((worker) => worker.pid);
  const title = workers.map((worker) => worker.pid).join(" ");
  return [
    workers.slice(0, 1).map(({ pid, busy }) => html("span.pid", { class: busy && "busy" }, pid)),
    workers.length > 1 && html("small", { title }, `+${workers.length - 1}`),
  ];
}

/** A place on the logarithmic axis, which runs from 0.1 ms to a minute. */
const across = (ms) => `${(4 + 16 * Math.min(Math.max(Math.log10(ms) + 1, 0), 5.8)).toFixed(1)}%`;

function plot({ id, p50_ms, p99_ms, tools = [{ id }] }, calls) {
  const upright = (name, ms, y1, y2) => svg(name, { x1: across(ms), x2: across(ms), y1, y2 });
  const y = ROW / 2;
  return svg("svg",
    DECADES.map((_, at) => upright("line.grid", 10 ** (at - 1), 0, ROW)),
    p50_ms != null && [
      svg("line.span", { x1: across(p50_ms), x2: across(p99_ms), y1: y, y2: y }),
      calls.filter((call) => tools.some((tool) => tool.id === call.tool)).map(({ error, duration_ms }) =>
        upright(error ? "line.call.failed" : "line.call", duration_ms, y - 4, y + 4)),
      svg("circle.p50", { cx: across(p50_ms), cy: y, r: 4 }),
    ]);
}
