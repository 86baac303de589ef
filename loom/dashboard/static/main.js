// Keeps the page up to date, and holds the choice of project, server and theme.

import { Refused, ask, repeat, signIn } from "./api.js";
import { refreshChanges } from "./changes.js";
import { refreshDecisions } from "./decisions.js";
import { $, html, onPick, show } from "./dom.js";
import { clientsOf, showServer } from "./server.js";
import { amend, go, goToProject, onView, viewed } from "./view.js";

const STOPPED = "The dashboard has stopped, so this is out of date. Run `loom dashboard` again.";

let survey = { servers: [], projects: [] };
let project = null;

async function refreshServers() {
  let trouble = "";
  try {
    survey = await ask("servers");
    $("main").hidden = false;
    draw();
  } catch (error) {
    trouble = error instanceof Refused ? `The token is missing or old. ${error.message}` : STOPPED;
  }
  $("#trouble").hidden = !trouble;
  show($("#trouble"), trouble);
  const [tone, word] = trouble ? ["failed", "Offline"] : ["running", "Live"];
  show($("#link"), html("i.dot", { class: tone }), word);
}

async function refreshRecords() {
  if (!$("#trouble").hidden) return;
  await Promise.all([refreshChanges(), refreshDecisions()]);
}

function draw() {
  const { projects } = survey;
  project = (projects.find(({ id }) => id === viewed("project")) ?? projects[0])?.id;
  if (project && project !== viewed("project")) return amend({ project });
  // A server that is frozen, or has no project, is listed under every project.
  const servers = survey.servers.filter((server) => server.project === project);
  const elsewhere = survey.servers.filter((server) => server.project).length - servers.length;
  servers.push(...survey.servers.filter((server) => !server.project));
  const server = servers.find((each) => String(each.pid) === viewed("server")) ?? servers[0];

  document.title = ["Loom", projects.find(({ id }) => id === project)?.name].filter(Boolean).join(" · ");
  $("#projects").hidden = !projects.length;
  show($("#projects"), projects.map(({ id, path }) =>
    html("option", { value: id, selected: id === project }, path)));
  show($("#servers"), servers.map((each) => tab(each, each === server)));
  $("#decisions").hidden = $("#changes").hidden = !project;
  showServer(server, elsewhere);
}

function tab(server, chosen) {
  const name = server.unresponsive ? "not answering" : clientsOf(server).join(", ") || server.name;
  return html(
    "button",
    { "data-key": server.pid, "data-pid": server.pid, "aria-pressed": String(chosen) },
    html("i.dot", { class: server.unresponsive ? "failed" : "running" }),
    html("span.cut", name),
    html("small", server.pid),
  );
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  show($("#theme"), `Theme: ${theme}`);
}

$("#theme").addEventListener("click", () => {
  const next = { auto: "light", light: "dark" }[document.documentElement.dataset.theme] ?? "auto";
  setTheme((localStorage.theme = next));
});

$("#projects").addEventListener("change", (event) => goToProject(event.target.value));
onPick($("#servers"), "pid", (server) => go({ server }));
onView(["project", "server"], draw);
onView(["project"], refreshRecords);
addEventListener("hashchange", signIn);

setTheme(localStorage.theme ?? "auto");
await signIn();
await refreshServers();
repeat(250, refreshServers);
repeat(1500, refreshRecords);
