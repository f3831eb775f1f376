// What a deployment changes.

import { get } from './api.js';
import { h } from './dom.js';
import { count, number } from './format.js';
import { fieldTable } from './plan.js';
import { offset } from './route.js';
import { badge, card, pager, pageSize, serviceLink } from './widgets.js';

/** @type {(id: string) => Promise<Paged<DeploymentChange>>} */
export const loadChanges = (id) => get(`/deployments/${id}/changes`, { offset: offset('changes'), limit: pageSize });

/** @param {DeploymentChange} change */
function counts({ effect, from, to, forgotten, fields }) {
  if (forgotten) return 'Its definitions of that time are no longer kept.';
  if (effect === 'create') return `Starts ${count(to, 'instance')}.`;
  if (effect === 'delete') return `Kills ${count(from, 'instance')}.`;
  const size = from === to ? `Keeps ${count(to, 'instance')}` : `Goes from ${number(from)} to ${count(to, 'instance')}`;
  if (effect !== 'restart') return `${size}, and restarts none.`;
  return `${size}, and replaces the old ones.${fields.length ? '' : ' No field differs.'}`;
}

/** @param {Paged<DeploymentChange>} page */
export function changesCard({ total, items }) {
  return total > 0 && card('What it changes',
    h('div.changes', items.map((change) => h('section', { key: change.id },
      h('p', badge(change.effect), ' ', serviceLink(change.id), ' ', counts(change)),
      fieldTable(change, total > 1)))),
    pager(total, 'changes'));
}
