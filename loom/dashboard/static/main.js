// Keeps the page up to date, and holds the choice of project and theme.

import { repeat, signIn } from "./api.js";
import { refreshButtons } from "./buttons.js";
import { refreshChanges } from "./changes.js";
import { isOnline, survey } from "./connection.js";
import { refreshDecisions } from "./decisions.js";
import { $, html, show } from "./dom.js";
import { showServers } from "./servers.js";
import { refreshTimeline } from "./timeline.js";
import { amend, go, inProject, onView, viewed } from "./view.js";

let found = null;
let project = null;

async function refreshServers() {
  found = (await survey()) ?? found;
  draw();
}

async function refreshRecords() {
  if (!isOnline()) return;
  await Promise.all([refreshChanges(), refreshDecisions(), project && refreshButtons()]);
}

function draw() {
  if (!found) return;
  const { projects, servers } = found;
  const shown = projects.find(({ id }) => id === viewed("project")) ?? projects[0];
  project = shown?.id;
  if (shown && project !== viewed("project")) return amend(viewed("project") ? inProject(project) : { project });

  document.title = ["Loom", shown?.name].filter(Boolean).join(" · ");
  $("main").hidden = false;
  for (const part of ["#projects", "#activity", "#changes", "#decisions"]) $(part).hidden = !shown;
  show($("#projects"), projects.map(({ id, path }) => html("option", { value: id }, path)));
  if (shown && $("#projects").value !== project) $("#projects").value = project;
  showServers(servers);
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  show($("#theme"), `Theme: ${theme}`);
}

$("#theme").addEventListener("click", () => {
  const next = { auto: "light", light: "dark" }[document.documentElement.dataset.theme] ?? "auto";
  setTheme((localStorage.theme = next));
});

$("#projects").addEventListener("change", (event) => go(inProject(event.target.value)));
onView(["project", "server"], draw);
onView(["project", "server"], refreshRecords);
addEventListener("hashchange", signIn);

new ResizeObserver(() => {
  document.documentElement.style.setProperty("--top", `${$("#top").offsetHeight}px`);
}).observe($("#top"));

setTheme(localStorage.theme ?? "auto");
await signIn();
await refreshServers();
repeat(250, refreshServers);
repeat(400, async () => isOnline() && refreshTimeline());
repeat(1500, refreshRecords);
