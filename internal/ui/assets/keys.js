// Shortcuts only move about. None changes anything in the cluster.

import { tell } from './dialog.js';
import { h } from './dom.js';
import { current, go, to } from './route.js';
import { facts } from './widgets.js';

const shortcuts = new Map([
  ['/', ['Search', () => document.querySelector('main [type=search]')?.focus()]],
  ['j', ['Next row', () => moveRow(1)]],
  ['k', ['Previous row', () => moveRow(-1)]],
  ['n', ['New app', () => go(to.create(current().page === 'group' ? current().id : '/'))]],
  ['g a', ['Apps', () => go(to.group('/'))]],
  ['g j', ['Jobs', () => go(to.jobs())]],
  ['g d', ['Deployments', () => go(to.deployments())]],
  ['g v', ['Volumes', () => go(to.volumes())]],
  ['g c', ['Cluster', () => go(to.cluster())]],
  ['g t', ['Audit trail', () => go(to.audit())]],
  ['?', ['This list', showKeys]],
]);

export function showKeys() {
  tell('Keyboard shortcuts', facts(...[...shortcuts].map(([keys, [what]]) => [keys.split(' ').map((key) => h('kbd', key)), what])));
}

function moveRow(step) {
  const rows = [...document.querySelectorAll('main tbody tr:has(a)')];
  const at = rows.indexOf(document.activeElement.closest('tr'));
  rows[at < 0 ? 0 : at + step]?.querySelector('a').focus();
}

let previous;

addEventListener('keydown', (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector('dialog[open]')) return;
  if (target.matches('[type=search]') && key === 'ArrowDown') {
    event.preventDefault();
    moveRow(1);
  }
  if (target.matches('input, textarea, select')) return;
  const [, act] = shortcuts.get(`${previous} ${key}`) ?? shortcuts.get(key) ?? [];
  previous = key;
  if (act) {
    event.preventDefault();
    act();
  }
});
