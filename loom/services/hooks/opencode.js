// Loom's plugin for opencode. `loom install opencode --hooks` writes this file, and replaces it.
// It passes events to `loom hook opencode`. Whatever goes wrong with that, the tool still runs.
import { spawn } from "node:child_process";

const LAUNCHER = ["loom"];
const TIMEOUT_MS = 30000;
const TOOLS = new Set(["bash", "read", "grep", "write", "edit", "multiedit", "patch", "apply_patch"]);

// Resolves to Loom's answer, which may hold `refusal` or `context`. It never rejects.
function ask(event) {
  return new Promise((resolve) => {
    const [program, ...words] = LAUNCHER;
    const options = { stdio: ["pipe", "pipe", "ignore"], timeout: TIMEOUT_MS, killSignal: "SIGKILL" };
    const child = spawn(program, [...words, "hook", "opencode"], options);
    const chunks = [];
    child.on("error", () => resolve("{}"));
    child.on("close", () => resolve(Buffer.concat(chunks).toString()));
    child.stdout.on("data", (chunk) => chunks.push(chunk));
    child.stdin.on("error", () => {});
    child.stdin.end(JSON.stringify(event));
  })
    .then((text) => JSON.parse(text) ?? {})
    .catch(() => ({}));
}

export const Loom = async ({ directory }) => {
  const briefings = new Map(); // By session: the promise of the answer to its start.
  const calls = new Map(); // By call: the event sent before it, until it has ended.
  const send = (event, session_id, fields) => ask({ cwd: directory, event, session_id, ...fields });

  function briefing(session) {
    if (!briefings.has(session)) briefings.set(session, send("start", session));
    return briefings.get(session);
  }

  async function finish(session, id, outcome) {
    const call = calls.get(id);
    return calls.delete(id) ? send("after", session, { ...call, ...outcome }) : {};
  }

  return {
    "chat.message": async ({ sessionID }, { parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      await briefing(sessionID);
      await send("prompt", sessionID, { prompt: typed.map((part) => part.text).join(" ") });
    },
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const { context } = sessionID ? await briefing(sessionID) : {};
      if (context) system.push(context);
    },
    "tool.execute.before": async ({ tool, sessionID, callID }, { args }) => {
      if (!TOOLS.has(tool)) return;
      const call = { tool_name: tool, tool_use_id: callID, tool_input: args };
      const { refusal } = await send("before", sessionID, call);
      if (refusal) throw new Error(refusal);
      calls.set(callID, call);
    },
    "tool.execute.after": async ({ sessionID, callID }, result) => {
      const isCommand = calls.get(callID)?.tool_name === "bash";
      const outcome = isCommand ? { output: result.output, exit_code: result.metadata?.exit } : {};
      const { context } = await finish(sessionID, callID, outcome);
      if (context) result.output += `\n\n${context}`;
    },
    event: async ({ event: { type, properties } }) => {
      const part = properties?.part;
      if (type === "session.compacted") briefings.delete(properties.sessionID);
      if (type === "session.idle") await send("stop", properties.sessionID);
      // A tool that throws has no `tool.execute.after`.
      if (part?.type === "tool" && part.state?.status === "error") {
        await finish(part.sessionID, part.callID, { error: part.state.error });
      }
    },
  };
};
