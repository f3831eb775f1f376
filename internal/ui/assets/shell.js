// What surrounds every page.

import { h } from './dom.js';
import { count, number } from './format.js';
import { showKeys } from './keys.js';
import { to } from './route.js';
import { account } from './session.js';
import { button, link, notice, tabs } from './widgets.js';

const root = document.documentElement;

// A browser may be set to refuse storage. The choice then lasts until the page is left.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

root.dataset.theme = withStorage((storage) => storage.getItem('ekiden.theme')) ?? '';

function switchTheme() {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  const next = (root.dataset.theme || system) === 'dark' ? 'light' : 'dark';
  root.dataset.theme = next === system ? '' : next;
  withStorage((storage) => storage.setItem('ekiden.theme', root.dataset.theme));
}

function contact({ data, error, late }) {
  if (error) return [h('span.dot.bad'), 'Out of touch'];
  if (late) return [h('span.dot.warn'), 'Not answering'];
  return data && [h('span.dot.good'), `Leader ${data.member}`];
}

// Without a section, nobody is signed in.
export function topBar(section, cluster) {
  const { data } = cluster;
  const active = data?.deployments > 0 && h('span.badge.busy', number(data.deployments));
  return h('div.top',
    button('Skip to the content', () => document.querySelector('main').focus(), { class: 'skip' }),
    h('a.brand', { href: to.group('/') }, h('img', { src: 'icon.svg', alt: '' }), 'Ekiden'),
    section && tabs('sections', [
      ['Apps', to.group('/'), section === 'apps'],
      ['Jobs', to.jobs(), section === 'jobs'],
      [['Deployments', active], to.deployments(), section === 'deployments'],
      ['Volumes', to.volumes(), section === 'volumes'],
      ['Cluster', to.cluster(), section === 'cluster'],
      ['Audit', to.audit(), section === 'audit'],
    ]),
    h('span.leader', section && contact(cluster)),
    section && account(),
    button('◐', switchTheme, { class: 'quiet', 'aria-label': 'Switch between light and dark', title: 'Light or dark' }),
    button('?', showKeys, { class: 'quiet', 'aria-label': 'Keyboard shortcuts', title: 'Keyboard shortcuts' }));
}

export function clusterNotices(cluster, section) {
  const details = section !== 'cluster' && link(to.cluster(), 'Details');
  return [
    !cluster.subscribed && notice('warn', 'Not subscribed to Mesos. Changes are stored, but nothing is launched or killed.', details),
    cluster.subscribed && cluster.safeMode &&
      notice('warn', `Safe mode: Mesos has yet to confirm the tasks of ${count(cluster.heldServices, 'app')}, whose rollouts and kills wait.`, details),
    cluster.unknownHeld && cluster.unknownTasks > 0 &&
      notice('warn', `Mesos runs ${count(cluster.unknownTasks, 'task')} with no record here. None is killed without your word.`, details),
  ];
}
