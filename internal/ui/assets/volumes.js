// Persistent volumes, above all those that are kept while nothing uses them.

import { get, post } from './api.js';
import { ask, attempt } from './dialog.js';
import { h } from './dom.js';
import { count, memory } from './format.js';
import { listed } from './route.js';
import { may } from './session.js';
import { badge, button, card, due, empty, heading, pager, serviceLink, table } from './widgets.js';

/** @type {Record<string, (volume: Volume) => Child>} */
const reasons = {
  suspended: () => 'Kept for the next scale-up',
  retained: ({ until }) => ['Kept in case its app returns. Its expiry is ', due(until)],
  stray: () => 'Offered by Mesos, and not on record',
  destroying: () => 'Destroyed as soon as its agent offers it',
};

/** @type {Column<Volume>[]} */
const columns = [
  ['App or pod', ({ service, state }) => (['used', 'suspended'].includes(state) ? serviceLink(service) : service), 'name', 'service'],
  ['Volume', ({ id, name }) => [name, h('div.note.mono', id)], 'long bare'],
  ['State', (volume) => [badge(volume.state), h('div.note', reasons[volume.state]?.(volume))], 'bare', 'state'],
  ['Host', ({ host }) => host, '', 'host'],
  ['Size', ({ sizeMiB }) => sizeMiB && memory(sizeMiB), 'num', 'sizeMiB'],
  ['', (volume) => !['used', 'destroying'].includes(volume.state) && may('deploy', volume.service) &&
    button('Destroy', () => attempt('Destroy', () => destroy(volume)), { class: 'small', 'aria-label': `Destroy ${volume.id}` }), 'num tight'],
];

/**
 * The volumes of an instance go together. They are sent by their own ids, so that the server refuses to take one that was not shown.
 * @param {Volume} volume
 */
async function destroy({ id, service, instance, host }) {
  /** @type {Paged<Volume>} */
  const { items } = await get('/volumes', { service, limit: 10_000 });
  const ids = [...new Set([id, ...items.filter((volume) => volume.instance === instance).map((volume) => volume.id)])];
  ask({
    title: `Destroy ${count(ids.length, 'volume')} of ${service}?`,
    label: 'Destroy',
    danger: true,
    body: [
      h('p', `The data on ${host} is deleted, and cannot be brought back.`),
      ids.map((each) => h('code', each)),
      h('label.field', h('span', `Type ${service} to confirm`), h('input', { name: 'id', required: true, autofocus: true, autocomplete: 'off' })),
    ],
    run(/** @type {object} */ _, /** @type {FormData} */ form) {
      if (form.get('id') !== service) throw new Error(`That is not ${service}.`);
      return post('/volumes/destroy', {}, JSON.stringify({ ids }));
    },
  });
}

/** @param {Paged<Volume>} page */
function list({ total, items }) {
  return card('', total
    ? table(columns, items, (/** @type {Volume} */ volume) => volume.id)
    : empty('No persistent volumes', 'Those of deleted or scaled-down apps would be listed here too.'), pager(total));
}

/** @returns {Page<Paged<Volume>>} */
export function volumesPage() {
  return { title: 'Volumes', section: 'volumes', load: () => get('/volumes', listed()), view: (page) => [heading('', 'Volumes'), list(page)] };
}

/** @type {Tab<Paged<Volume>>} */
export const volumesTab = { label: 'Volumes', load: ({ id }) => get('/volumes', { service: id, ...listed() }), view: list };
