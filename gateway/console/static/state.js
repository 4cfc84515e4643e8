// What the console knows. Every page is drawn whole from this and from the address, whenever either changes.

import { ApiError, pause } from "./api.js";

/** How long a reply may be overdue before what is on show counts as out of date. */
const lateMs = 5000;

/** Starts the keys of dialogs. */
export const dialogKey = "dialog ";

/** @type {Map<string, Resource<any>>} */
const resources = new Map();
/** @type {Set<string>} The keys that the drawing in progress has asked for. */
const wanted = new Set();
let drawAll = () => {};
let due = false;

/** Draws the console now, and again at each change. @param {() => void} draw */
export function start(draw) {
  drawAll = draw;
  setInterval(redraw, 1000); // The passing of time makes replies late.
  redraw();
}

export function redraw() {
  if (due) return;
  due = true;
  queueMicrotask(() => {
    due = false;
    wanted.clear();
    drawAll();
    for (const [key, resource] of resources) {
      if (wanted.has(key)) continue;
      resource.stop();
      resources.delete(key);
    }
  });
}

/**
 * Returns what is known under a key, and keeps it up to date for as long as each drawing asks for it.
 * The key must name all that the answer depends on. A reply can then reach only the view that asked for it.
 * @template T @param {string} key @param {Loader<T>} load @param {number} [everyMs] @returns {Resource<T>}
 */
export function use(key, load, everyMs) {
  wanted.add(key);
  const resource = resources.get(key) ?? new Resource(load, everyMs);
  resources.set(key, resource);
  return resource;
}

/** Asks again for all that the page shows, and drops any reply to an earlier request. What a dialog has read stays as it was shown. */
export function refresh() {
  for (const [key, resource] of resources) {
    if (!key.startsWith(dialogKey)) resource.restart();
  }
}

/** @template T */
export class Resource {
  /** @type {T | undefined} */
  data;
  /** @type {unknown} Why the latest request failed. */
  error;
  #load;
  #everyMs;
  #running = new AbortController();
  #dueAt = Infinity;

  /** @param {Loader<T>} load @param {number} [everyMs] */
  constructor(load, everyMs) {
    this.#load = load;
    this.#everyMs = everyMs;
    this.restart();
  }

  /** Why data cannot be trusted, if it cannot. */
  get problem() {
    const late = this.data !== undefined && performance.now() > this.#dueAt + lateMs;
    return this.error ?? (late ? new ApiError("unavailable", "The gateway has not answered yet.") : undefined);
  }

  stop() {
    this.#running.abort();
  }

  restart() {
    this.stop();
    this.#running = new AbortController();
    this.#dueAt = Math.min(this.#dueAt, performance.now());
    void this.#run(this.#running.signal);
  }

  /** @param {AbortSignal} signal */
  async #run(signal) {
    do {
      await this.#loadOnce(signal);
      if (this.#everyMs === undefined) return;
      await pause(this.error ? 1000 : this.#everyMs, signal);
      while (document.hidden && !signal.aborted) await pause(250, signal);
    } while (!signal.aborted);
  }

  /** @param {AbortSignal} signal */
  async #loadOnce(signal) {
    try {
      const data = await this.#load(signal, this.data);
      if (signal.aborted) return;
      this.data = data;
      this.error = undefined;
    } catch (error) {
      if (signal.aborted) return;
      this.error = error;
      if (!(error instanceof ApiError && error.mayPass)) this.data = undefined;
    }
    this.#dueAt = performance.now() + (this.#everyMs ?? Infinity);
    redraw();
  }
}
