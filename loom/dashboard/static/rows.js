// The rows of one project's activity under one filter, as far back as they have been wanted.

import { ask } from "./api.js";

/** The server's order. Rows' numbers sort as numbers, and before changes' IDs, which are longer. */
const newestFirst = (a, b) => b.time - a.time || b.id.length - a.id.length || (a.id < b.id ? 1 : -1);

export class Rows {
  /** Newest first. It is null until the first answer, and a new array after each change. */
  all = null;
  notices = [];
  #project;
  #filter;
  #version;
  #cursor = null;

  constructor(project, filter) {
    this.#project = project;
    this.#filter = filter;
  }

  get hasOlder() {
    return Boolean(this.#cursor);
  }

  /** Takes in what has changed, and reads on to a row older than `time`. Call it one at a time. */
  async refresh(time) {
    const news = this.all && (await this.#ask("news", { version: this.#version }));
    if (!this.all || news?.reset) return this.#readAgain(time);
    if (news) this.#takeIn(news);
    const older = await this.#readOn({ rows: this.all, next: this.#cursor }, time);
    [this.all, this.#cursor] = [older.rows, older.next];
  }

  async #readAgain(time) {
    const first = await this.#ask("activity");
    const { rows, next } = await this.#readOn(first, time);
    [this.all, this.#cursor, this.#version, this.notices] = [rows, next, first.version, first.notices];
  }

  async #readOn({ rows, next }, time) {
    while (next && !(rows.at(-1)?.time < time)) {
      const page = await this.#ask("activity", { cursor: next });
      [rows, next] = [merged(rows, page.rows), page.next];
    }
    return { rows, next };
  }

  #takeIn({ rows, gone, version, notices }) {
    const oldest = this.#cursor && this.all.at(-1);
    const inReach = rows.filter((row) => !oldest || row.time >= oldest.time);
    this.all = merged(this.all, inReach, gone);
    [this.#version, this.notices] = [version, notices];
  }

  #ask(route, query) {
    return ask(`${this.#project}/${route}`, { ...this.#filter, ...query });
  }
}

function merged(rows, fresh, gone = []) {
  const replaced = new Set([...gone, ...fresh.map(({ id }) => id)]);
  return [...rows.filter(({ id }) => !replaced.has(id)), ...fresh].sort(newestFirst);
}
