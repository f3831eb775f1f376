// Who changed what, and what was refused.

import { get } from './api.js';
import { h } from './dom.js';
import { number } from './format.js';
import { listed } from './route.js';
import { ago, badge, card, deploymentLink, empty, heading, pager, search, table } from './widgets.js';

const mostChanges = 5;

/** @param {AuditEntry} entry */
function what({ changes, request, message }) {
  return [
    changes.slice(0, mostChanges).map((change) => h('div', change.id && h('strong', `${change.id} `), change.what)),
    changes.length > mostChanges && h('div.muted', `and ${number(changes.length - mostChanges)} more`),
    message && h('div', h('q', message)),
    request && h('div.note.mono', request),
  ];
}

/** @param {AuditEntry} entry */
function result({ status, refusal, deployment }) {
  if (status) return [badge('refused'), h('div.note', `${status}: ${refusal}`)];
  return h('span.links', badge('accepted'), deployment && deploymentLink(deployment));
}

/** @type {Column<AuditEntry>[]} */
const columns = [
  ['When', (entry) => ago(entry.at), 'num tight muted bare', 'at'],
  ['Who', (entry) => [entry.caller || 'No valid credentials', h('div.note', entry.address)], 'tight bare', 'caller'],
  ['What', what, 'long bare'],
  ['Result', result, 'long bare', 'status'],
];

/** @type {(page: Paged<AuditEntry>) => Child} */
const list = ({ total, items }) => [total ? table(columns, items) : empty('Nothing is on record'), pager(total)];

/** @returns {Page<Paged<AuditEntry>>} */
export function auditPage() {
  return {
    title: 'Audit',
    section: 'audit',
    load: ({ q }) => get('/audit', { service: q, ...listed() }),
    view: (page) => [heading('', 'Audit trail'), card([search('The whole id of an app, pod or group')], list(page))],
  };
}

/** @type {Tab<Paged<AuditEntry>>} */
export const auditTab = { label: 'Audit', load: ({ id }) => get('/audit', { service: id, ...listed() }), view: (page) => card('', list(page)) };
