// The list of jobs, and the runs of one. An app's one-offs are runs too.

import { call, get, post, v1 } from './api.js';
import { ask } from './dialog.js';
import { h } from './dom.js';
import { duration, number } from './format.js';
import { listed, to } from './route.js';
import { may } from './session.js';
import { ago, badge, button, card, due, empty, heading, link, pager, search, serviceLink, table } from './widgets.js';

/** @type {(job: Job | undefined) => Child} */
const schedule = (job) => (job?.schedule ? [h('code', job.schedule), job.timezone && h('span.muted', ` ${job.timezone}`)] : h('span.muted', 'On release'));

/** @type {Column<Service>[]} */
const jobColumns = [
  ['Job', ({ id }) => serviceLink(id), 'name', 'id'],
  ['Status', ({ condition }) => badge(condition), 'tight bare', 'condition'],
  ['Schedule', ({ job }) => schedule(job)],
  ['Last run', ({ job }) => job?.lastOutcome && [badge(job.lastOutcome), ' ', h('span.muted', ago(job.lastEnded))], 'num', 'lastEnded'],
  ['Next run', ({ job }) => job?.nextDue && due(job.nextDue), 'tight muted', 'nextDue'],
  ['', (service) => runButton(service, 'small'), 'num tight'],
];

/** @returns {Page<Paged<Service>>} */
export function jobsPage() {
  const none = () => empty('No jobs', ['The label ', h('code', 'ekiden.mode=job'), ' makes an app or a pod run to completion.']);
  return {
    title: 'Jobs',
    section: 'jobs',
    load: ({ q }) => get('/services', { jobs: true, q, ...listed() }),
    view: ({ total, items }, { q }) => [
      heading('', 'Jobs'),
      card([search('Search ids and labels')],
        total ? table(jobColumns, items, (/** @type {Service} */ service) => service.id) : q ? empty('Nothing matches') : none(), pager(total)),
    ],
  };
}

/** @type {(service: Service, kind?: string) => Child} */
export function runButton({ id }, kind) {
  const start = () => ask({ title: `Run ${id} now?`, label: 'Run', danger: false, body: h('p', 'A new run starts with its present definition.'), run: () => post(`/runs${id}`) });
  return may('deploy', id) && button('Run now', start, { class: kind, 'aria-label': `Run ${id} now` });
}

/** @type {(job: Job) => Child} */
export function jobLine(job) {
  return h('span.links', schedule(job),
    job.nextDue && h('span', '· next run ', due(job.nextDue)),
    h('span', job.lastSuccess ? ['· last succeeded ', ago(job.lastSuccess)] : '· has not succeeded yet'));
}

/** @param {Run} run */
function stop({ service, number: run }) {
  ask({
    title: `Stop run ${run} of ${service}?`,
    label: 'Stop',
    danger: true,
    body: h('p', 'Its tasks are killed, and it is not tried again.'),
    run: () => call('DELETE', `${v1}/runs${service}`, { run }),
  });
}

/** @param {Run} run */
function logs({ service, tasks }) {
  return may('deploy', service) && h('div.links', tasks.map((task, i) =>
    link(to.service(service, { tab: 'logs', task: task.id }), tasks.length === 1 ? 'Logs' : `Logs ${i + 1}`)));
}

/** @type {Column<Run>[]} */
const runColumns = [
  ['Run', (run) => run.number, 'num tight', 'number'],
  ['Outcome', (run) => badge(run.outcome), 'tight bare', 'outcome'],
  ['Cause', (run) => run.cause, 'tight', 'cause'],
  ['Details', (run) => [run.command && h('div', h('code', run.command.join(' '))), run.reason], 'long bare'],
  ['Done', (run) => [number(run.finished), h('span.muted', ` / ${number(run.instances)}`)], 'num'],
  ['Exit code', (run) => run.exitCode, 'num'],
  ['Started', (run) => ago(run.started), 'num muted', 'started'],
  ['Took', ({ started, ended }) => duration((ended ? Date.parse(ended) : Date.now()) - Date.parse(started)), 'num muted'],
  ['', logs, 'unbroken'],
  ['', (run) => !run.ended && may('deploy', run.service) && button('Stop run', () => stop(run), { class: 'small' }), 'num tight'],
];

/** @type {Tab<Paged<Run>>} */
export const runsTab = {
  label: 'Runs',
  load: ({ id }) => get(`/runs${id}`, listed()),
  view: ({ total, items }, { id, job }) => h('div.runs', card('',
    total
      ? table(runColumns, items, (/** @type {Run} */ run) => run.number)
      : empty('No runs', !job && ['A command that is given to ', h('code', `ekiden run ${id}`), ' runs once, with this definition.']),
    pager(total))),
};
