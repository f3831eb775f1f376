// A release that has been given up leaves an app as if nothing had happened. Its page has to say so.

import { get } from './api.js';
import { h } from './dom.js';
import { to } from './route.js';
import { ago, deploymentLink, link, notice } from './widgets.js';

const enough = 10;

/** @type {Record<string, string>} */
const endings = { 'rolled back': 'was rolled back', failed: 'failed', cancelled: 'was stopped' };

/**
 * loadSetback returns the latest release of an app or pod if that did not get through. The app may be gone.
 * @param {string} id
 */
export async function loadSetback(id) {
  /** @type {Paged<Deployment>} */
  const { items } = await get('/deployments', { service: id, limit: enough });
  const latest = items.find((d) => !d.reverts && (!d.scaling || d.outcome in endings));
  return latest && latest.outcome in endings ? latest : undefined;
}

/** @param {Deployment} deployment */
export function setbackNotice({ id, outcome, ended, reason }) {
  return h('div.setback', notice(outcome === 'cancelled' ? 'warn' : 'bad',
    [h('strong', 'Deployment ', deploymentLink(id), ` ${endings[outcome]} `, ago(ended)), reason && `: ${reason}`],
    link(to.deployment(id), 'Details')));
}
