// What an app's or pod's instances use. Every agent is asked, which can take long, so the page does not wait for it.

import { get } from './api.js';
import { h } from './dom.js';
import { count, memory, number, sum } from './format.js';
import { redraw } from './route.js';
import { bar, button, card, pagedTable } from './widgets.js';

const everyMs = 10_000;
const mostUnasked = 200;
const nearLimit = 0.9;

/** @type {(used: number, requested: number, format: (amount: number) => string) => Child} */
function gauge(used, requested, format) {
  return [format(used), h('span.muted', ` / ${format(requested)}`), bar(requested, [[used > nearLimit * requested ? 'warn' : 'plain', used, 'used']], 'unused')];
}

/** @type {(mib: number) => string} */
const wholeMemory = (mib) => memory(Math.round(mib));

/** @type {Column<Use>[]} */
const columns = [
  ['Index', (use) => use.index, 'tight', (use) => use.index],
  ['Host', (use) => use.host, '', (use) => use.host],
  ['CPUs', (use) => gauge(use.cpus, use.requestedCpus, number), 'num gauge', (use) => use.cpus],
  ['Memory', (use) => gauge(use.mem, use.requestedMem, wholeMemory), 'num gauge', (use) => use.mem],
];

/** Meter lives as long as the page of one app or pod. */
export class Meter {
  /** @type {Usage | undefined} */
  #usage;
  #failure = '';
  #wanted = false;
  #nextMs = 0;

  /**
   * poke begins a measurement if one is due.
   * @param {Service} service
   */
  async poke({ id, running }) {
    if (!running || (running > mostUnasked && !this.#wanted) || performance.now() < this.#nextMs) return;
    this.#wanted = false;
    this.#nextMs = Infinity;
    try {
      this.#usage = await get('/usage', { within: id });
      this.#failure = '';
    } catch (error) {
      this.#usage = undefined;
      this.#failure = /** @type {Error} */ (error).message;
    }
    this.#nextMs = performance.now() + everyMs;
    redraw();
  }

  /** @param {Service} service */
  view(service) {
    if (!service.running) return undefined;
    const { items = [], unmeasured = 0, cause = '' } = this.#usage ?? {};
    const onRequest = service.running > mostUnasked;
    const measure = () => {
      this.#wanted = true;
      this.poke(service);
    };
    const totals = `${number(sum(items, 'cpus'))} of ${count(sum(items, 'requestedCpus'), 'CPU')} and ${wholeMemory(sum(items, 'mem'))} of ${memory(sum(items, 'requestedMem'))}`;
    const remark = this.#usage
      ? unmeasured > 0 && `No figures for ${count(unmeasured, 'instance')}: ${cause}.`
      : this.#failure || (onRequest && this.#nextMs !== Infinity ? 'So many instances are measured only on request.' : 'Measuring…');
    return h('div.usage', card([h('h2', 'Use of CPU and memory'), items.length > 0 && h('span.muted', totals), onRequest && button('Measure', measure, { class: 'small' })],
      items.length > 0 && pagedTable('usage', columns, items), remark && h('p.body.muted', remark)));
  }
}
