// The chosen node of the decision graph, in full.

import { latestOnly } from "./api.js";
import { $, html, show } from "./dom.js";
import { viewed } from "./view.js";
import { moment } from "./words.js";

const askNode = latestOnly();
const article = $("#decision");

export async function showDecision({ byId }) {
  const id = viewed("decision");
  if (!byId.has(id)) return show(article);
  const node = await askNode(`${viewed("project")}/decision`, { id });
  if (!node || node.offline || id !== viewed("decision")) return;
  show(article, node.error ? html("p.none", node.error) : description(node, byId));
  if (article.dataset.shown !== id) article.scrollTop = 0;
  article.dataset.shown = id;
}

function description(node, byId) {
  const link = (id) => byId.has(id) &&
    html("p", html("button.plain", { "data-node": id }, byId.get(id).title));
  const facts = [
    [node.edge === "supersedes" ? "Supersedes" : "From", link(node.parent)],
    ["Conflicts with", node.rivals.length > 0 && node.rivals.map(link)],
    ["Confidence", node.confidence != null && `${node.confidence}%`],
    ["Files", node.files.length > 0 && node.files.map(({ name, changed }) =>
      html("p", html("code", name), " ", changed && html("span.tag.warn", "changed since")))],
    ["Logged", [moment(Date.parse(node.created) / 1000), node.client && ` by ${node.client}`]],
    ["Commit", node.commit && html("code", node.commit.slice(0, 10))],
  ];
  return [
    html("p.about", { class: node.type },
      html("b", node.type), node.stale ? "stale" : node.standing, html("code.figure", node.id)),
    html("h3", node.title),
    node.stale && html("p.warn", `Stale: ${node.stale}. Have it confirmed or superseded.`),
    node.rivals.length > 0 && html("p.bad", "In conflict. Have all but one of the rivals abandoned."),
    node.description && html("p.description", node.description),
    html("dl", facts.map(([name, value]) => value && [html("dt", name), html("dd", value)])),
  ];
}
