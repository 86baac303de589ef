// The choice of server. The viewed one stays viewed when it ends, so that no other passes for it.

import { $, html, onPick, show } from "./dom.js";
import { clientsOf, showServer } from "./server.js";
import { amend, go, viewed } from "./view.js";

let lastReport = null;

export function showServers(all) {
  // A server that is frozen, or has no project, is listed under every project.
  const own = all.filter((server) => server.project === viewed("project"));
  const servers = [...own, ...all.filter((server) => !server.project)];
  if (own.length && !viewed("server")) return amend({ server: own[0].pid });
  const pid = viewed("server");
  const server = pid ? servers.find((each) => String(each.pid) === pid) : servers[0];
  const hasEnded = Boolean(pid) && !server;
  if (server?.tree) lastReport = server;

  show($("#servers"),
    servers.map((each) => tab(each.pid, nameOf(each), each.unresponsive ? "failed" : "running", each === server)),
    hasEnded && tab(pid, "ended", "idle", true));
  showServer(server, all.length - servers.length);
  $("#ended").hidden = !hasEnded;
  show($("#ended"), hasEnded && ending(pid, own.at(-1)));
  if (hasEnded) $("#no-server").hidden = true;
}

const nameOf = (server) =>
  server.unresponsive ? "not answering" : clientsOf(server).join(", ") || server.name;

function tab(pid, name, tone, chosen) {
  return html("button", { "data-key": pid, "data-pid": pid, "aria-pressed": String(chosen) },
    html("i.dot", { class: tone }), html("span.cut", name), html("small", pid));
}

function ending(pid, other) {
  const jobs = String(lastReport?.pid) === pid ? lastReport.jobs : [];
  const running = jobs.filter(({ state }) => state === "running");
  return [
    html("b", `The server with pid ${pid} has ended`),
    running.length
      ? [", and its jobs with it: ", running.map(({ command }, at) => [at > 0 && ", ", html("code", command.slice(0, 80))])]
      : ", and any jobs that it had with it",
    ". Its activity is kept. ",
    other && html("button.plain", { "data-pid": other.pid }, `View the server with pid ${other.pid}`),
  ];
}

onPick($("#servers"), "pid", (server) => go({ server }));
onPick($("#ended"), "pid", (server) => go({ server }));
