import { get, optional, post } from './api.js';
import { changesCard, loadChanges } from './changes.js';
import { ask } from './dialog.js';
import { h } from './dom.js';
import { loadFates } from './fates.js';
import { duration, number, sum } from './format.js';
import { current, go, listed, offset, to } from './route.js';
import { may } from './session.js';
import { steadyButton } from './steady.js';
import { ago, badge, bar, card, deploymentLink, due, empty, facts, heading, link, pagedTable, pager, pageSize, serviceLink, table } from './widgets.js';

const atOnce = 3; // of the browser's six connections

const active = (deployment) => deployment.outcome === 'in progress';

// The oldest come first, so that a new one moves no button.
async function loadCards() {
  const { total, items } = await get('/deployments', { active: true, sort: 'version', offset: offset('cards'), limit: pageSize });
  const details = [];
  for (let at = 0; at < items.length; at += atOnce) {
    details.push(...await Promise.all(items.slice(at, at + atOnce).map(({ id }) => optional(get(`/deployments/${id}`)))));
  }
  return { total, details: details.filter(Boolean) };
}

export function deploymentsPage() {
  return {
    title: 'Deployments',
    section: 'deployments',
    async load() {
      const [page, cards] = await Promise.all([get('/deployments', listed()), loadCards()]);
      page.items = page.items.map((item) => cards.details.find((detail) => detail.id === item.id) ?? item);
      return { page, cards };
    },
    view: ({ page, cards }) => [
      heading('', 'Deployments'), cards.details.map(deploymentCard), pager(cards.total, 'cards'), card(page.total > 0 && 'All recent', deploymentTable(page)),
    ],
  };
}

export function deploymentPage(id) {
  let changes; // they stay as they are, so each page of them is loaded once
  return {
    title: `Deployment ${id.slice(0, 8)}`,
    section: 'deployments',
    everyMs: 1000,
    async load() {
      const at = offset('changes');
      const deployment = await get(`/deployments/${id}`);
      if (changes?.at !== at) changes = { ...await loadChanges(deployment.id), at };
      return { deployment, changes };
    },
    view: ({ deployment, changes }) => [
      heading(h('nav.crumbs', link(to.deployments(), 'Deployments')), [`Deployment ${id.slice(0, 8)}`, status(deployment)], controls(deployment)),
      card('', about(deployment)),
      deployment.progress.length > 0 && card('Progress', progressTable(deployment)),
      deployment.waits?.length > 0 && card(waitTitle(deployment), waitTable(deployment)),
      changesCard(changes),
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
    ['Deployment', (d) => deploymentLink(d.id), 'tight bare'],
    ['Status', status, 'tight bare', 'outcome'],
    ['Affects', (d) => [affected(d), d.reverts && h('div.note', 'Undoes ', deploymentLink(d.reverts)), d.reason && h('div.note', d.reason)], 'long bare', 'affected'],
    ['By', (d) => d.author, 'tight muted', 'author'],
    ['Started', (d) => ago(d.version), 'num muted', 'version'],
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
      h('span', `${step(deployment)} · ${number(total.ready)} of ${number(total.wanted)} ready, ${number(total.old)} old · ${took(deployment)}`,
        deployment.deadline && [' · deadline ', due(deployment.deadline)]),
      wait && h('span.wait', wait.text, deployment.numWaits > 1 && ` (and ${number(deployment.numWaits - 1)} more)`)));
}

// Only the step that was shown is promoted. A canary that has failed is promoted only if the user agrees, knowing why it was refused.
async function promote({ id, currentStep }) {
  const send = (force) => post(`/deployments/${id}/promote`, { force, step: currentStep });
  try {
    await send(false);
  } catch (error) {
    const now = error.status === 409 && await get(`/deployments/${id}`);
    if (!now || !active(now)) throw error;
    if (now.currentStep !== currentStep) throw new Error(`Nothing was promoted. The deployment has gone on from step ${currentStep} to step ${now.currentStep} in the meantime.`);
    ask({ title: 'Promote a failing canary?', label: 'Promote anyway', danger: true, body: h('p', error.message), run: () => send(true) });
  }
}

function controls(deployment) {
  if (!active(deployment) || !deployment.progress.every((each) => may('deploy', each.id))) return undefined;
  const { id, paused, promotable, reverts } = deployment;
  const move = (name) => post(`/deployments/${id}/${name}`);
  const direct = (label) => steadyButton(label, () => move(label.toLowerCase()));
  const confirmed = (label, fate, text, run) => steadyButton(label, async () =>
    ask({ title: `${label} deployment ${id.slice(0, 8)}?`, label, danger: true, body: [h('p', text), await loadFates([id], fate)], run }));
  return [
    promotable && steadyButton('Promote', () => promote(deployment), { class: 'primary' }),
    direct(paused ? 'Resume' : 'Pause'),
    !reverts && confirmed('Roll back', 'rollback', 'What it changed returns to the definitions from before it. What it created is deleted.', async () => {
      const rollback = await move('rollback');
      if (current().page === 'deployments' && current().id) go(to.deployment(rollback.id));
    }),
    confirmed('Stop', 'stop', 'The new definitions stay, and so do instances of the old ones that have not been replaced yet.', () => move('cancel')),
  ];
}

function about(deployment) {
  return facts(
    ['Id', h('code', deployment.id)],
    ['Affects', affected(deployment, 10)],
    ['Started', [`${deployment.version}, `, ago(deployment.version)]],
    ['By', deployment.author ?? (deployment.reverts ? 'Ekiden itself' : 'Not on record')],
    deployment.message && ['Message', deployment.message],
    deployment.deadline && ['Deadline', ['The rollback is ', due(deployment.deadline), ', unless it gets through first']],
    active(deployment) ? ['Position', step(deployment)] : ['Took', took(deployment)],
    deployment.reason && ['Reason', deployment.reason],
    deployment.reverts && ['Undoes', deploymentLink(deployment.reverts)],
    deployment.successor && ['Followed by', deploymentLink(deployment.successor)]);
}

function progressTable({ progress }) {
  return pagedTable('progress', [
    ['App or pod', (p) => serviceLink(p.id), 'name', (p) => p.id],
    ['Instances', progressBar, 'health'],
    ['Ready', (p) => [number(p.ready), h('span.muted', ` / ${number(p.wanted)}`)], 'num', (p) => p.ready],
    ['Starting', (p) => number(p.updated - p.ready), 'num', (p) => p.updated - p.ready],
    ['Old', (p) => number(p.old), 'num', (p) => p.old],
  ], progress, (p) => p.id);
}

function waitTitle({ waits, numWaits }) {
  return `What it waits for${numWaits > waits.length ? `: the first ${number(waits.length)} of ${number(numWaits)}` : ''}`;
}

function waitTable({ waits }) {
  return pagedTable('waits', [
    ['Kind', (wait) => badge(wait.kind), 'tight bare', (wait) => wait.kind],
    ['App or pod', (wait) => wait.service && serviceLink(wait.service), 'bare', (wait) => wait.service ?? ''],
    ['What', (wait) => [wait.text, wait.subject && h('div.note', wait.subject)], 'long bare'],
    ['Host', (wait) => wait.host, '', (wait) => wait.host ?? ''],
    ['Since', (wait) => ago(wait.since), 'num muted', (wait) => wait.since ?? ''],
  ], waits);
}

function stepTable(deployment) {
  const rows = deployment.steps.flatMap(({ actions }, i) => actions.map((action) => ({ ...action, step: i + 1 })));
  return pagedTable('steps', [
    ['Step', (row) => row.step, 'tight', (row) => row.step],
    ['Action', (row) => row.action.replace(/Application$|Pod$/, ''), 'tight bare', (row) => row.action],
    ['App or pod', (row) => serviceLink(row.app ?? row.pod), 'bare', (row) => row.app ?? row.pod],
    ['', (row) => active(deployment) && row.step === deployment.currentStep && badge('in progress'), 'num'],
  ], rows);
}
