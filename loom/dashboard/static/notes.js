// What is worth knowing of a node of the supervision tree, beyond its figures.

import { bytes, count, number } from "./words.js";

const emptyOr = (none, noun) => ({ children = [] }) =>
  children.length ? `${count(children.length, noun)}.` : none;

/** By a service's ID. Each takes its node and the server's status. */
const SERVICES = new Map(Object.entries({
  activity: ({ recording }) => recording ? "It records the activity." : recording === false && "Recording is off.",
  history: (_, server) => history(server.history),
  indexer: (_, server) => index(server.index),
  jobs: emptyOr("No job is running.", "job"),
  languages: emptyOr("No language server is running.", "language server"),
  upstreams: emptyOr("No other MCP server is running.", "other MCP server"),
  guests: emptyOr("No other worktree or folder is being served.", "other folder"),
  settings: () => "It reloads the settings when their files change.",
  hooks: (_, server) => hooks(server.tree),
  control: () => "It answers loom status, hooks and this page.",
  spawner: () => "It starts workers with their modules already loaded.",
}));

/** `path` holds the IDs that lead to the node. */
export function noteOn(node, path, server) {
  if (path.length === 2 && path[0] === "services") return SERVICES.get(node.id)?.(node, server);
  if (path.length === 3 && path[1] === "guests") return `It serves ${node.id}.`;
  if (node.command) return node.command;
  if (node.answers) return `${node.server ?? "Its server"}: ${node.answers}.`;
  if (Array.isArray(node.tools)) return `A pool that serves ${count(node.tools.length, "tool")}.`;
  if ("connected" in node) return `It offers ${count(node.tools, "tool")}.`;
  return node.pending > 0 && `${count(node.pending, "call")} under way.`;
}

function history({ enabled, trouble, changes, files, bytes: size, max_bytes: most }) {
  if (!enabled) return "It is off, so commands cannot be undone.";
  if (trouble) return `It cannot be read: ${trouble}.`;
  const covered = files == null ? "It is still listing the files" : `It covers ${count(files, "file")}`;
  return `${covered}, and holds ${count(changes, "change")} in ${bytes(size)} of at most ${bytes(most)}.`;
}

function index({ state, files, unindexed, bytes: size, why_stats: whyPolling }) {
  if (state === "unneeded") return "No search index is needed yet.";
  if (files == null) return `The search index is ${state}.`;
  return `The search index is ${state}: ${count(files, "file")} in ${bytes(size)}` +
    (unindexed ? `, and ${number(unindexed)} not indexed.` : ".") +
    (whyPolling ? ` It checks each file for changes: ${whyPolling}.` : "");
}

function hooks(tree) {
  const pools = tree.children.find(({ id }) => id === "tools")?.children ?? [];
  const calls = pools.find(({ id }) => id === "loom_hook")?.calls;
  return calls ? `It has checked ${count(calls, "event")} of editors' hooks.` : "It has checked no event of an editor's hook yet.";
}
