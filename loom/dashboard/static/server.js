// One server: its figures, calls and jobs.

import { $, html, onPick, show } from "./dom.js";
import { everyNode, showTree } from "./tree.js";
import { age, count, duration, moment, number } from "./words.js";

let shown = null;
let errorsOnly = false;

export const clientsOf = (server) =>
  [...new Set(server.calls.map((call) => call.client).filter(Boolean))].sort();

/** `elsewhere` counts the servers of other projects. */
export function showServer(server, elsewhere) {
  shown = server?.tree ? server : null;
  $("#server").hidden = !shown;
  $("#no-server").hidden = Boolean(shown);
  show($("#warnings"), shown?.warnings.map((warning) => html("p.notice", warning)));
  if (!shown) return show($("#no-server"), absence(server, elsewhere));
  show($("#facts"), facts(server).map(([name, value, note, tone]) =>
    html("div", html("dt", name), html("dd.cut", { title: note },
      html("b", { class: tone }, value), html("small", note)))));
  showTree(server);
  showCalls();
  show($("#jobs"), server.jobs.length
    ? server.jobs.toReversed().map(job)
    : html("li.none", "No command has been run in the background."));
}

function absence(server, elsewhere) {
  if (server) {
    return [html("b", `The server with pid ${server.pid} does not answer.`), "It may be suspended."];
  }
  return [
    html("b", "No server is running here."),
    "It will appear when an editor starts it. To set one up, run ",
    html("code", "loom install"),
    elsewhere ? `. Other projects have ${count(elsewhere, "server")}: choose one above.` : ".",
  ];
}

function facts(server) {
  const nodes = everyNode(server.tree);
  const sum = (read) => nodes.reduce((total, node) => total + (read(node) ?? 0), 0);
  const calls = sum((node) => node.calls);
  const errors = sum((node) => node.errors);
  const restarts = sum((node) => node.worker_restarts ?? (node.worker ? 0 : node.restarts));
  const [last] = server.restarts;
  const { sandbox, index } = server;
  const network = sandbox.network ? "with network" : "no network";
  const tools = count(server.tool_count, "tool") + (server.read_only ? ", read-only" : "");
  return [
    ["Calls", number(calls), tools],
    ["Errors", number(errors), errors ? `${((100 * errors) / calls).toFixed(1)}% of calls` : ""],
    ["Restarts", number(restarts), last ? `${age(last.ts)} ago` : "", restarts ? "warn" : null],
    ["Processes", number(1 + sum((node) => (node.pid ? 1 : 0))), ""],
    ["Uptime", age(server.started), `v${server.version}, ${server.transport}`],
    sandbox.active ? ["Sandbox", "On", network] : ["Sandbox", "Off", sandbox.reason, "warn"],
    ["Search index", ...indexFacts(index)],
  ];
}

function indexFacts({ ready, state }) {
  if (state === "unneeded") return ["Idle", "not needed yet"];
  return [ready ? "Ready" : state[0].toUpperCase() + state.slice(1), ""];
}

function showCalls() {
  const all = [...shown.calls, ...shown.restarts].sort((a, b) => b.ts - a.ts);
  const failures = all.filter((event) => event.error || "reason" in event);
  const events = errorsOnly ? failures : all;
  show($("#call-filter"),
    html("button", { "data-filter": "all", "aria-pressed": String(!errorsOnly) }, "All"),
    html("button", { "data-filter": "errors", "aria-pressed": String(errorsOnly) },
      "Errors", html("small", failures.length)));
  show($("#calls"), events.length
    ? events.map((event) => ("reason" in event ? restart(event) : call(event)))
    : html("li.none", errorsOnly ? "No recent call has failed." : "No tool has been called yet."));
}

function call({ ts, tool, error, duration_ms, client }) {
  return html("li", { "data-key": `call ${tool} ${ts}`, title: client },
    html("time", moment(ts)),
    html("code.cut", tool),
    error && html("span.tag.bad", error),
    html("span.figure", duration(duration_ms)));
}

function restart({ ts, tool, reason }) {
  return html("li.restart", { "data-key": `restart ${tool} ${ts}` },
    html("time", moment(ts)),
    html("code.cut", tool),
    html("span.tag.warn", "restarted"),
    html("p", reason));
}

function job({ job: id, state, command }) {
  const tone = { running: "running", "exit code 0": "idle", stopped: "idle" }[state] ?? "failed";
  return html("li", { "data-key": id },
    html("i.dot", { class: tone }),
    html("small", id),
    html("code.cut", { title: command }, command),
    html("span.figure.cut", { title: state }, state));
}

onPick($("#call-filter"), "filter", (filter) => {
  errorsOnly = filter === "errors";
  showCalls();
});
