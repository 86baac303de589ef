// One server: its figures, calls and jobs.

import { $, html, onPick, show } from "./dom.js";
import { everyNode, showTree } from "./tree.js";
import { go, onView, viewed } from "./view.js";
import { age, count, duration, moment, number } from "./words.js";

let shown = null;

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

const total = (server, read) => everyNode(server.tree).reduce((sum, node) => sum + (read(node) ?? 0), 0);

function facts(server) {
  const sum = (read) => total(server, read);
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

/** Errors are counted once, among the facts. The list owns up to those that it no longer holds. */
function showCalls() {
  if (!shown) return;
  const errorsOnly = viewed("calls") === "errors";
  const calls = shown.calls.filter(({ error }) => error || !errorsOnly);
  const events = [...calls, ...shown.restarts].sort((a, b) => b.ts - a.ts);
  const older = total(shown, (node) => (errorsOnly ? node.errors : node.calls)) - calls.length;
  show($("#call-filter"),
    html("button", { "data-filter": "", "aria-pressed": String(!errorsOnly) }, "All"),
    html("button", { "data-filter": "errors", "aria-pressed": String(errorsOnly) }, "Errors"));
  show($("#calls"),
    events.map((event) => ("reason" in event ? restart(event) : call(event))),
    older > 0 && html("li.none", `Not shown: ${count(older, errorsOnly ? "older error" : "older call")}.`),
    !events.length && older <= 0 &&
      html("li.none", errorsOnly ? "No call has failed." : "No tool has been called yet."));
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

onPick($("#call-filter"), "filter", (calls) => go({ calls }));
onView(["calls"], showCalls);
