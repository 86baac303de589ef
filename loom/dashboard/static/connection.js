// Whether the dashboard's own process answers, and what to do if it does not.

import { Refused, ask } from "./api.js";
import { $, html, show } from "./dom.js";

const PATIENCE_MS = 4000;

export const isOnline = () => $("#trouble").hidden;

/** The servers and projects, or null. The header says which it was. */
export async function survey() {
  try {
    const found = await ask("servers", {}, { signal: AbortSignal.timeout(PATIENCE_MS) });
    report(null);
    return found;
  } catch (error) {
    report(advice(error));
    return null;
  }
}

function advice(error) {
  const command = html("code", "loom dashboard");
  if (error instanceof Refused) {
    return ["The token is missing or old. Open the whole address that ", command, " printed last."];
  }
  if (error.name === "TimeoutError") {
    return ["The dashboard does not answer, so this is out of date. If you suspended it, run ",
      html("code", "fg"), " in its terminal."];
  }
  return ["The dashboard has stopped, so this is out of date. Run ", command,
    " and open the new address that it prints: this tab cannot follow it there."];
}

function report(trouble) {
  $("#trouble").hidden = !trouble;
  show($("#trouble"), trouble);
  const [tone, word] = trouble ? ["failed", "Offline"] : ["running", "Live"];
  show($("#link"), html("i.dot", { class: tone }), word);
}
