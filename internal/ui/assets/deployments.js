import { get, optional, post } from './api.js';
import { ask, attempt } from './dialog.js';
import { h } from './dom.js';
import { duration, number, sum } from './format.js';
import { current, go, offset, to } from './route.js';
import { ago, badge, bar, button, card, deploymentLink, empty, facts, heading, link, pagedTable, pager, pageSize, serviceLink, table } from './widgets.js';

const mostCards = 5; // each costs a request

const active = (deployment) => deployment.outcome === 'in progress';

export function deploymentsPage() {
  return {
    title: 'Deployments',
    section: 'deployments',
    async load() {
      const page = await get('/deployments', { offset: offset(), limit: pageSize });
      const details = await Promise.all(page.items.filter(active).slice(0, mostCards).map(({ id }) => optional(get(`/deployments/${id}`))));
      page.items = page.items.map((item) => details.find((detail) => detail?.id === item.id) ?? item);
      return { page, details: details.filter(Boolean) };
    },
    view: ({ page, details }) => [heading('', 'Deployments'), details.map(deploymentCard), card(page.total > 0 && 'All recent', deploymentTable(page))],
  };
}

export function deploymentPage(id) {
  return {
    title: `Deployment ${id.slice(0, 8)}`,
    section: 'deployments',
    everyMs: 1000,
    load: () => get(`/deployments/${id}`),
    view: (deployment) => [
      heading(h('nav.crumbs', link(to.deployments(), 'Deployments')), [`Deployment ${id.slice(0, 8)}`, status(deployment)], controls(deployment)),
      card('', about(deployment)),
      deployment.progress.length > 0 && card('Progress', progressTable(deployment)),
      deployment.waits?.length > 0 && card(waitTitle(deployment), waitTable(deployment)),
      card('Plan', deployment.steps?.length ? stepTable(deployment) : empty('No steps on record')),
    ],
  };
}

function status(deployment) {
  if (!active(deployment)) return badge(deployment.outcome);
  if (deployment.failing) return badge('failing');
  if (deployment.paused) return badge('paused');
  return badge(deployment.promotable ? 'canary' : deployment.outcome);
}

function affected({ affected: ids, numAffected }, most = 3) {
  return h('span.links', (ids ?? []).slice(0, most).map(serviceLink), numAffected > most && h('span.muted', `and ${number(numAffected - most)} more`));
}

const took = ({ version, ended }) => duration((ended ? Date.parse(ended) : Date.now()) - Date.parse(version));
const step = ({ currentStep, totalSteps }) => `Step ${currentStep} of ${totalSteps}`;

export function deploymentTable(page) {
  if (!page.total) return empty('No deployments', 'Each change to an app, a pod or a group starts one.');
  return [table([
    ['Deployment', (d) => deploymentLink(d.id), 'tight'],
    ['Status', status, 'tight'],
    ['Affects', (d) => [affected(d), d.reverts && h('div.note', 'Undoes ', deploymentLink(d.reverts)), d.reason && h('div.note', d.reason)]],
    ['Started', (d) => ago(d.version), 'num muted'],
    ['Took', (d) => (active(d) ? step(d) : took(d)), 'num muted minor'],
  ], page.items, (d) => d.id), pager(page.total)];
}

function progressBar({ wanted, updated, ready, old }) {
  return bar(wanted, [['good', ready, 'ready'], ['warn', updated - ready, 'starting'], ['old', old, 'old']]);
}

export function deploymentCard(deployment) {
  if (!active(deployment)) return undefined;
  const total = Object.fromEntries(['wanted', 'updated', 'ready', 'old'].map((field) => [field, sum(deployment.progress, field)]));
  const [wait] = deployment.waits ?? [];
  return h('section.card.summary', { key: deployment.id },
    h('div.split',
      h('span.links', h('strong', deployment.reverts ? 'Rollback' : 'Deployment'), deploymentLink(deployment.id), status(deployment), affected(deployment)),
      h('div.actions', controls(deployment))),
    progressBar(total),
    h('div.split.muted',
      h('span', `${step(deployment)} · ${number(total.ready)} of ${number(total.wanted)} ready, ${number(total.old)} old · ${took(deployment)}`),
      wait && h('span.wait', wait.text, deployment.numWaits > 1 && ` (and ${number(deployment.numWaits - 1)} more)`)));
}

// A canary that has failed is promoted only if the user agrees, knowing why it was refused.
async function promote(id) {
  const send = (force) => post(`/deployments/${id}/promote`, { force });
  try {
    await send(false);
  } catch (error) {
    if (error.status !== 409 || !active(await get(`/deployments/${id}`))) throw error;
    ask({ title: 'Promote a failing canary?', label: 'Promote anyway', danger: true, body: h('p', error.message), run: () => send(true) });
  }
}

function controls(deployment) {
  if (!active(deployment)) return undefined;
  const { id, paused, promotable, reverts } = deployment;
  const move = (name) => post(`/deployments/${id}/${name}`);
  const direct = (label) => button(label, () => attempt(label, () => move(label.toLowerCase())));
  const confirmed = (label, text, run) => button(label, () => ask({ title: `${label} deployment ${id.slice(0, 8)}?`, label, danger: true, body: h('p', text), run }));
  return [
    promotable && button('Promote', () => attempt('Promote', () => promote(id)), { class: 'primary' }),
    direct(paused ? 'Resume' : 'Pause'),
    !reverts && confirmed('Roll back', 'What it changed returns to the definitions from before it. What it created is deleted.', async () => {
      const rollback = await move('rollback');
      if (current().id === `/${id}`) go(to.deployment(rollback.id));
    }),
    confirmed('Stop', 'The new definitions stay, and so do instances of the old ones that have not been replaced yet.', () => move('cancel')),
  ];
}

function about(deployment) {
  return facts(
    ['Id', h('code', deployment.id)],
    ['Affects', affected(deployment, 10)],
    ['Started', [`${deployment.version}, `, ago(deployment.version)]],
    active(deployment) ? ['Position', step(deployment)] : ['Took', took(deployment)],
    deployment.reason && ['Reason', deployment.reason],
    deployment.reverts && ['Undoes', deploymentLink(deployment.reverts)],
    deployment.successor && ['Followed by', deploymentLink(deployment.successor)]);
}

function progressTable({ progress }) {
  return pagedTable('progress', [
    ['App or pod', (p) => serviceLink(p.id), 'name'],
    ['Instances', progressBar, 'health'],
    ['Ready', (p) => [number(p.ready), h('span.muted', ` / ${number(p.wanted)}`)], 'num'],
    ['Starting', (p) => number(p.updated - p.ready), 'num'],
    ['Old', (p) => number(p.old), 'num'],
  ], progress, (p) => p.id);
}

function waitTitle({ waits, numWaits }) {
  return `What it waits for${numWaits > waits.length ? `: the first ${number(waits.length)} of ${number(numWaits)}` : ''}`;
}

function waitTable({ waits }) {
  return pagedTable('waits', [
    ['Kind', (wait) => badge(wait.kind), 'tight'],
    ['App or pod', (wait) => wait.service && serviceLink(wait.service)],
    ['What', (wait) => [wait.text, wait.subject && h('div.note', wait.subject)]],
    ['Host', (wait) => wait.host],
    ['Since', (wait) => ago(wait.since), 'num muted'],
  ], waits);
}

function stepTable(deployment) {
  const rows = deployment.steps.flatMap(({ actions }, i) => actions.map((action) => ({ ...action, step: i + 1 })));
  return pagedTable('steps', [
    ['Step', (row) => row.step, 'tight'],
    ['Action', (row) => row.action.replace(/Application$|Pod$/, ''), 'tight'],
    ['App or pod', (row) => serviceLink(row.app ?? row.pod)],
    ['', (row) => active(deployment) && row.step === deployment.currentStep && badge('in progress'), 'num'],
  ], rows);
}
