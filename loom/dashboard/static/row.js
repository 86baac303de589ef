// How one row of the activity reads.

import { html } from "./dom.js";
import { age, count, duration, number } from "./words.js";

const HEIGHT = 28; // These three are as in timeline.css.
const LINE = 18;
const PADDING = 6;
const LAST_LINES = 3;
const TIME = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "full" });
const MARKS = { ok: "✓", failed: "✕", refused: "!", stopped: "■", interrupted: "!", unknown: "?" };
const KIND_MARKS = { prompt: "›", decision: "◆", checkpoint: "⚑", change: "±", gap: "…" };

export const timeOfDay = (seconds) => TIME.format(seconds * 1000);

export function dayOf(seconds) {
  const midnight = (date) => date.setHours(0, 0, 0, 0);
  const ago = Math.round((midnight(new Date()) - midnight(new Date(seconds * 1000))) / 86_400_000);
  return [["Today", "Yesterday"][ago], DAY.format(seconds * 1000)].filter(Boolean).join(" · ");
}

export const nameOf = ({ kind, tool }) => (kind === "prompt" ? kind : tool || kind);

export const isTrouble = ({ state }) => state !== "ok" && state !== "running";

/** How it ended and why, such as "failed: exit code 2". */
export const endingOf = (row) =>
  row.state === "ok" ? row.reason : [row.state, row.reason || row.error].filter(Boolean).join(": ");

export function timeTaken({ state, time, seconds, kind }) {
  if (state === "running") return age(time);
  return seconds == null || kind === "prompt" ? "" : duration(seconds * 1000);
}

export function mark({ kind, state }) {
  const sign = (state === "ok" && KIND_MARKS[kind]) || MARKS[state];
  return html("span.mark", { role: "img", "aria-label": state }, sign ?? html("i.dot.busy"));
}

export const classesOf = ({ kind, state }) => `is-${kind} is-${state}`;

export function heightOf(row) {
  const lines = isTrouble(row) ? 1 + lastLines(row).length : 0;
  return HEIGHT + lines * LINE + (lines && PADDING);
}

export function drawRow(row, attributes) {
  const { kind, subject, change } = row;
  const isProse = ["prompt", "decision", "gap", "checkpoint"].includes(kind);
  return html("div.row", { class: classesOf(row), "data-row": row.id, ...attributes },
    html("time", timeOfDay(row.time)),
    mark(row),
    html("span.tool.cut", row.parent && "↳ ", nameOf(row)),
    html("p.what",
      subject && html(isProse ? "span.cut" : "code.cut", subject.slice(0, 300)),
      change?.file_count > 0 && files(row),
      change?.undone && html("span.tag", "undone"),
      !isTrouble(row) && html("small.ending", endingOf(row))),
    html("small.client.cut", row.client),
    html("small.taken", timeTaken(row)),
    isTrouble(row) && html("div.why",
      html("p.cut", endingOf(row)), lastLines(row).map((line) => html("code.cut", line))));
}

/** The files that it changed, unless its subject has named them. */
function files({ subject, change: { files: [first], file_count: total } }) {
  if (!first) return html("span.tag.changed", count(total, "file"));
  if (total === 1 && subject.endsWith(first)) return html("span.tag.changed", "changed");
  return html("span.tag.changed", html("span.cut", first), total > 1 && ` and ${number(total - 1)} more`);
}

/** Blank lines and rules of dashes say nothing. */
const lastLines = (row) =>
  row.last_lines.split("\n").filter((line) => /[^\s=_-]/.test(line)).slice(-LAST_LINES);
