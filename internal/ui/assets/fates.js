// What becomes of each app and pod if a deployment does not run to its end.

import { get } from './api.js';
import { h } from './dom.js';
import { number } from './format.js';
import { pageSize, table } from './widgets.js';

/** @type {(version: Time | undefined, change: DeploymentChange) => Child} */
function outcome(version, { before, after }) {
  if (!version) return h('strong', 'No version: it is deleted');
  const age = version === after ? 'the new version' : version === before ? 'the version before' : before && version < before ? 'an earlier version' : 'a later change';
  return [h('code', version), h('span.muted', ` ${age}`)];
}

/** @satisfies {Record<string, (change: DeploymentChange) => Child>} */
const fates = {
  rollback: (change) => outcome(change.fallback, change),
  supersede: (change) => outcome(change.present, change),
  stop: (change) => [outcome(change.present, change), change.mayAwaitJob && h('div.note', 'If it still waits for a job: ', outcome(change.fallback, change))],
};

/**
 * loadFates returns a table of the apps and pods that the deployments change.
 * @param {string[]} ids
 * @param {keyof typeof fates} move
 * @param {(id: string) => unknown} asked holds for those that the user's own change is about
 */
export async function loadFates(ids, move, asked = () => false) {
  /** @type {Paged<DeploymentChange>[]} */
  const pages = await Promise.all(ids.slice(0, pageSize).map((id) => get(`/deployments/${id}/changes`, { limit: 1000 })));
  const changes = pages.flatMap((page) => page.items);
  const more = pages.reduce((total, page) => total + page.total, 0) - changes.length;
  /** @type {Column<DeploymentChange>[]} */
  const columns = [
    ['App or pod', (change) => h('strong', change.id), 'name'],
    ['Ends on', (change) => (asked(change.id) ? 'What you now ask for' : fates[move](change)), 'long'],
  ];
  return changes.length > 0 && h('div.fates', table(columns, changes), more > 0 && h('p.body.muted', `And ${number(more)} more.`));
}
