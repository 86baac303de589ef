// Undo, redo and rewind: the buttons, the preview, and the confirmation that writes what it showed.

import { ask, latestOnly } from "./api.js";
import { fileDiff } from "./diff.js";
import { $, html, onPick, show } from "./dom.js";
import { viewed } from "./view.js";
import { count } from "./words.js";

const VERBS = { undo: "Undo", redo: "Redo", rewind: "Rewind" };
const UNKNOWN = "The dashboard did not answer. `loom log` shows whether anything was written.";
const dialog = $("#preview");
const askStanding = latestOnly();

let request = null;
let isWriting = false;

/** The style sheet hides the buttons unless the page is marked as able to write. */
export async function refreshButtons() {
  const data = await askStanding(`${viewed("project")}/buttons`, { server: viewed("server") });
  if (!data) return;
  document.body.classList.toggle("writable", data.read_only === "");
  $("#read-only").hidden = !data.read_only;
  $("#read-only").title = data.read_only ?? "";
}

export function buttonsFor({ kind, change }) {
  const button = (action, label) =>
    html("button.button.writes", { "data-press": `${action} ${change.id}` }, label);
  if (change.kind === "checkpoint" && kind !== "prompt") return button("rewind", "Rewind to this…");
  return [
    change.kind !== "checkpoint" && (change.undone ? button("redo", "Redo…") : button("undo", "Undo…")),
    button("rewind", "Rewind to before this…"),
  ];
}

const post = (route, { project, ...query }) => ask(`${project}/${route}`, query, { method: "POST" });

async function preview(wanted) {
  const mine = (request = { ...wanted, fingerprint: "" });
  say(html("p.none", "Working out what would change…"));
  if (!dialog.open) dialog.showModal();
  try {
    const { said, notes, files, more, hidden, fingerprint } = await post("preview", mine);
    if (mine !== request) return;
    request.fingerprint = fingerprint;
    say([
      html("p", said),
      notes.map((note) => html("p.notice", note)),
      hidden > 0 && html("p.notice", `It would also write ${count(hidden, "file")} that deny rules hide.`),
      more > 0 && html("p.notice", `It would also write ${count(more, "file")} beyond those below.`),
    ], { files, offer: (files.length > 0 || hidden > 0) && "confirm" });
  } catch (error) {
    if (mine === request) say(html("p.notice.bad", error.message), { offer: "again" });
  }
}

async function write() {
  isWriting = true;
  say(html("p.none", "Writing…"));
  try {
    const { said, change } = await post("confirm", request);
    say([html("p.good", said), change && html("p.none", "It is a row of the activity, so you can undo it too.")]);
  } catch (error) {
    say(html("p.notice.bad", error instanceof TypeError ? UNKNOWN : error.message), { offer: "again" });
  }
  isWriting = false;
  $("#dismiss").disabled = false;
  if (!dialog.open) dialog.showModal();
  $("#dismiss").focus();
}

function say(words, { files = [], offer } = {}) {
  show($("#preview-title"), VERBS[request.action]);
  show($("#preview-text"), words);
  show($("#preview-files"), files.map((file) => fileDiff(file)));
  show($("#confirm"), VERBS[request.action]);
  show($("#dismiss"), offer === "confirm" ? "Cancel" : "Close");
  $("#confirm").hidden = offer !== "confirm";
  $("#again").hidden = offer !== "again";
  $("#dismiss").disabled = isWriting;
}

onPick(document.body, "press", (pressed) => {
  const [action, change] = pressed.split(" ");
  preview({ project: viewed("project"), server: viewed("server"), action, change });
});
$("#confirm").addEventListener("click", write);
$("#again").addEventListener("click", () => preview(request));
$("#dismiss").addEventListener("click", () => dialog.close());
dialog.addEventListener("cancel", (event) => isWriting && event.preventDefault());
