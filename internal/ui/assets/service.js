// One app or pod. A tab is {label, load(service, query), view(data, service, query, explanation)}.

import { call, get, optional, post } from './api.js';
import { deploymentCard, deploymentTable } from './deployments.js';
import { ask, attempt } from './dialog.js';
import { h } from './dom.js';
import { count, json, memory, number, parentOf, taskState } from './format.js';
import { instancesTab } from './instances.js';
import { logsTab } from './logs.js';
import { definitionOf } from './plan.js';
import { go, offset, to } from './route.js';
import { versionsTab } from './versions.js';
import { ago, badge, button, card, crumbs, empty, facts, heading, healthBar, link, notice, pagedTable, pageSize, tabs } from './widgets.js';

export function servicePage(id) {
  const parts = new Map([
    ['', instancesTab], ['logs', logsTab()], ['definition', definitionTab], ['versions', versionsTab],
    ['deployments', deploymentsTab], ['explain', explainTab],
  ]);
  const chosen = (query) => parts.get(query.tab) ?? instancesTab;
  return {
    title: id,
    section: 'apps',
    everyMs: 1000,
    async load(query) {
      const service = await get(`/services${id}`);
      const [part, explanation, deployment] = await Promise.all([
        chosen(query).load?.(service, query),
        optional(get(`/explain${id}`)),
        service.deployment && optional(get(`/deployments/${service.deployment}`)),
      ]);
      return { service, part, explanation, deployment };
    },
    view: ({ service, part, explanation, deployment }, query) => [
      heading(crumbs(id), [service.id, service.kind === 'pod' && h('span.tag', 'pod'), badge(service.condition)], actions(service)),
      summary(service, explanation, deployment),
      deployment && deploymentCard(deployment),
      tabs('tabs', [...parts].map(([tab, each]) => [each.label, to.service(id, { tab }), each === chosen(query)])),
      h('div.page', { key: chosen(query) }, chosen(query).view(part, service, query, explanation)),
    ],
  };
}

function summary(service, explanation, deployment) {
  const sentence = !['running', 'suspended'].includes(service.condition) && explanation?.sentence;
  const { running, instances, healthy, unhealthy, staged } = service;
  const verdicts = service.healthChecked ? `${number(healthy)} healthy, ${number(unhealthy)} unhealthy` : 'no health checks';
  return h('section.card.summary',
    h('div.split',
      h('span', h('strong', service.daemon ? `${number(running)} running, one on each agent` : service.job ? `${number(running)} running, as a job` : `${number(running)} of ${number(instances)} running`),
        h('span.muted', ` · ${verdicts}${staged ? `, ${number(staged)} staged` : ''}`)),
      h('span.muted', `${count(service.cpus, 'CPU')} and ${memory(service.mem)} each · changed `, ago(service.version))),
    healthBar(service),
    sentence && sentence !== deployment?.waits?.[0]?.text && h('p', sentence),
    service.delayedUntil && notice('warn', ['Because of failures, the next launch is ', ago(service.delayedUntil), '.'],
      button('Launch now', () => attempt('Launch now', () => call('DELETE', `/v2/queue${service.id}/delay`)))));
}

function actions(service) {
  return [
    button('Scale', () => scale(service)),
    button('Restart', () => restart(service)),
    button('Delete', () => remove(service)),
    h('a.button.primary', { href: to.edit(service.id) }, 'Edit'),
  ];
}

function scale({ id, instances, daemon }) {
  ask({
    title: `Scale ${id}`,
    label: 'Scale',
    body: h('label.field', h('span', 'Instances'),
      h('input', { name: 'instances', type: 'number', min: 0, required: true, value: instances, onfocus: ({ target }) => target.select() }),
      h('small', daemon ? '0 suspends it. Any other number runs one on each matching agent.' : '0 suspends it and keeps its definition.')),
    run: (force, form) => post(`/scale${id}`, { instances: Number(form.get('instances')), force }),
  });
}

function restart({ id }) {
  ask({
    title: `Restart ${id}?`,
    label: 'Restart',
    danger: true,
    body: h('p', 'Every instance is replaced, within the bounds of its upgrade strategy.'),
    run: (force) => post(`/restart${id}`, { force }),
  });
}

function remove({ id, kind }) {
  ask({
    title: `Delete ${id}?`,
    label: 'Delete',
    danger: true,
    body: h('p', 'Its instances are killed, its versions are forgotten, and any persistent volumes are destroyed.'),
    async run(force) {
      await call('DELETE', `/v2/${kind}s${id}`, { force });
      go(to.group(parentOf(id)));
    },
  });
}

const definitionTab = {
  label: 'Definition',
  view(_, service) {
    const definition = definitionOf(service.app ?? service.pod);
    const labels = Object.entries(definition.labels ?? {});
    const image = definition.container?.docker?.image;
    return card('', facts(
      definition.cmd && ['Command', h('code', definition.cmd)],
      image && ['Image', h('code', image)],
      labels.length > 0 && ['Labels', labels.map(([key, value]) => h('code.chip', `${key}=${value}`))],
      ['Version', service.version],
    ), h('pre.code', json(definition)));
  },
};

const deploymentsTab = {
  label: 'Deployments',
  load: ({ id }) => get('/deployments', { service: id, offset: offset(), limit: pageSize }),
  view: (page) => card('', deploymentTable(page)),
};

const explainTab = {
  label: 'Explain',
  view: (_, service, query, explanation) => [
    card('What the scheduler says', h('p.body', explanation?.sentence ?? 'Only the leader knows, and it did not answer.')),
    explanation?.offers?.length > 0 && card('Offers that did not fit', pagedTable('offset', [
      ['Host', (offer) => offer.host],
      ['Agent', (offer) => offer.agentId, 'mono muted'],
      ['Reasons', (offer) => offer.reasons.map((reason) => h('code.chip', reason))],
    ], explanation.offers)),
    card('Last failure', service.lastFailure ? failure(service) : empty('No task has failed')),
  ],
};

function failure({ id, lastFailure: last }) {
  return facts(
    ['State', [badge(taskState(last.state)), ' ', ago(last.at)]],
    ['Message', h('code', last.message)],
    ['Task', [h('code', last.taskId), ' ', link(to.service(id, { tab: 'logs', task: last.taskId, file: 'stderr' }), 'Logs')]],
    ['Host', last.host],
    ['Version', last.version]);
}
