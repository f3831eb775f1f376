// What needs attention: the newest above a list of apps, and all on a page of their own.

import { get, optional } from './api.js';
import { h } from './dom.js';
import { number } from './format.js';
import { listed, to } from './route.js';
import { may } from './session.js';
import { ago, card, empty, heading, link, pager, serviceLink, table } from './widgets.js';

const mostShown = 5;

/** @type {(problem: Problem) => Child} */
const subject = ({ id }) => (id ? serviceLink(id) : link(to.cluster(), 'The cluster'));

/** @type {(problem: Problem) => Child} */
const kind = (problem) => h('span.badge.bad', problem.kind.replaceAll('_', ' '));

/**
 * The advice quotes its commands between backticks. Where that is to read a task's logs, a link does it.
 * @param {Problem} problem
 */
function advice({ id, next }) {
  const task = next.match(/`ekiden logs ([^\s`]+\.[^\s`]+)`/)?.[1];
  return [
    next.split('`').map((part, i) => (i % 2 ? h('code', part) : part)),
    id && task && may('deploy', id) && [' · ', link(to.service(id, { tab: 'logs', task, file: 'stderr' }), 'Logs')],
  ];
}

/** @type {(problem: Problem) => Child} */
const cause = (problem) => [problem.cause, h('div.note', advice(problem))];

/** @type {(group: string) => Promise<Paged<Problem> | undefined>} */
export const loadProblems = (group) => optional(get('/problems', { within: group, limit: mostShown }));

/**
 * @param {Paged<Problem> | undefined} page
 * @param {string} group
 */
export function attention(page, group) {
  if (!page) return h('p.calm', h('span.dot.warn'), 'Only the leader knows what needs attention, and it did not answer.');
  if (!page.total) return h('p.calm', h('span.dot.good'), 'Nothing needs attention.');
  return card([h('h2', 'Needs attention'), page.total > mostShown && link(to.problems(group), `All ${number(page.total)}`)],
    h('ul.problems', page.items.map((problem) => h('li', { key: `${problem.id} ${problem.kind}` },
      h('div.split', h('span.links', h('strong', subject(problem)), kind(problem)), h('span.muted', 'since ', ago(problem.since))),
      h('div', cause(problem))))));
}

/** @type {Column<Problem>[]} */
const columns = [
  ['App or pod', subject, 'name', 'id'],
  ['Problem', kind, 'tight bare', 'kind'],
  ['Cause', cause, 'long bare'],
  ['Since', (problem) => ago(problem.since), 'num muted', 'since'],
];

/** @returns {Page<Paged<Problem>>} */
export function problemsPage() {
  return {
    title: 'Needs attention',
    section: 'apps',
    load: ({ within }) => get('/problems', { within, ...listed() }),
    view: (page, { within = '/' }) => [
      heading(h('nav.crumbs', link(to.group(within), within === '/' ? 'Apps' : within)), 'Needs attention'),
      card('', page.total ? table(columns, page.items) : empty('Nothing needs attention'), pager(page.total)),
    ],
  };
}
