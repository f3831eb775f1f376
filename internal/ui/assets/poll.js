// Pages poll for the rows that they show. The event stream would cost in proportion to
// the whole cluster, and hold one of the browser's six connections for each tab.

const restFactor = 4; // a slow server is left alone for most of the time
const longestRestMs = 15_000;
const patienceMs = 2500;

// Poll calls load again and again, never while the tab is hidden, and reports only the
// latest call's result. After a failure it keeps the last data beside the error.
// It is late while an answer is overdue, which is long before the request times out.
export class Poll {
  data;
  error;
  late = false;
  #load;
  #changed;
  #everyMs;
  #round = 0;
  #timer;
  #overdue;
  #stopped = new AbortController();

  constructor(load, changed, everyMs = 2000) {
    this.#load = load;
    this.#changed = changed;
    this.#everyMs = everyMs;
    document.addEventListener('visibilitychange', () => document.hidden || this.now(), { signal: this.#stopped.signal });
  }

  async now() {
    clearTimeout(this.#timer);
    const round = ++this.#round;
    const started = performance.now();
    this.#overdue ??= setTimeout(() => {
      this.late = true;
      this.#changed();
    }, patienceMs);
    const result = await this.#load().then((data) => ({ data, error: undefined }), (error) => ({ error }));
    if (round !== this.#round) return;
    clearTimeout(this.#overdue);
    this.#overdue = undefined;
    Object.assign(this, result, { late: false });
    const restMs = Math.min(longestRestMs, restFactor * (performance.now() - started));
    this.#timer = setTimeout(() => document.hidden || this.now(), Math.max(this.#everyMs, restMs));
    this.#changed();
  }

  stop() {
    this.#round++;
    clearTimeout(this.#timer);
    clearTimeout(this.#overdue);
    this.#stopped.abort();
  }
}
