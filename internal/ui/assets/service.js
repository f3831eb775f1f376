// One app or pod. A tab is {label, load(service, query), view(data, service, query, explanation)}.

import { call, get, optional, post } from './api.js';
import { auditTab } from './audit.js';
import { deploymentCard, deploymentTable } from './deployments.js';
import { ask } from './dialog.js';
import { h } from './dom.js';
import { count, json, memory, number, parentOf, taskState } from './format.js';
import { instancesTab } from './instances.js';
import { jobLine, runButton, runsTab } from './jobs.js';
import { logsTab } from './logs.js';
import { definitionOf } from './plan.js';
import { go, listed, to } from './route.js';
import { may } from './session.js';
import { loadSetback, setbackNotice } from './setback.js';
import { steadyButton } from './steady.js';
import { versionsTab } from './versions.js';
import { volumesTab } from './volumes.js';
import { ago, badge, button, card, crumbs, due, empty, facts, heading, healthBar, link, notice, pagedTable, tabs } from './widgets.js';

const resident = ({ app, pod }) => (app?.container?.volumes ?? pod?.volumes ?? []).some((volume) => volume.persistent);

export function servicePage(id) {
  const instances = instancesTab();
  const logs = logsTab();
  const partsOf = (service) => new Map([
    service.job && ['runs', runsTab], ['instances', instances], may('deploy', id) && ['logs', logs], ['definition', definitionTab], ['versions', versionsTab],
    ['deployments', deploymentsTab], ['explain', explainTab], resident(service) && ['volumes', volumesTab], ['runs', runsTab], ['audit', auditTab],
  ].filter(Boolean));
  const chosen = (service, query) => partsOf(service).get(query.tab) ?? (service.job ? runsTab : instances);
  return {
    title: id,
    section: 'apps',
    everyMs: 1000,
    async load(query) {
      let service;
      try {
        service = await get(`/services${id}`);
      } catch (error) {
        const setback = error.status === 404 && await loadSetback(id);
        if (setback) return { setback };
        throw error;
      }
      const [part, explanation, deployment, setback] = await Promise.all([
        chosen(service, query).load?.(service, query),
        optional(get(`/explain${id}`)),
        service.deployment && optional(get(`/deployments/${service.deployment}`)),
        optional(loadSetback(id)),
      ]);
      return { service, part, explanation, deployment, setback };
    },
    view({ service, part, explanation, deployment, setback }, query) {
      if (!service) return [heading(crumbs(id), [id, badge('gone')]), setbackNotice(setback), card('', empty('It no longer exists'))];
      const tab = chosen(service, query);
      return [
        heading(crumbs(id), [service.id, service.kind === 'pod' && h('span.tag', 'pod'), service.job && h('span.tag', 'job'), badge(service.condition)],
          may('deploy', id) && actions(service)),
        setback && setbackNotice(setback),
        summary(service, explanation, deployment),
        deployment && deploymentCard(deployment),
        tabs('tabs', [...partsOf(service)].map(([name, each]) => [each.label, to.service(id, { tab: name }), each === tab])),
        h('div.page', { key: tab }, tab.view(part, service, query, explanation)),
      ];
    },
  };
}

function headcount({ running, instances, daemon, job }) {
  if (daemon) return `${number(running)} running, one on each agent`;
  if (job) return `${count(job.inProgress, 'run')} in progress`;
  return running > instances ? `${number(running)} running, ${number(instances)} wanted` : `${number(running)} of ${number(instances)} running`;
}

function summary(service, explanation, deployment) {
  const sentence = !['running', 'suspended', 'scheduled', 'finished'].includes(service.condition) && explanation?.sentence;
  const { healthy, unhealthy, staged, restarts } = service;
  const verdicts = service.healthChecked ? `${number(healthy)} healthy, ${number(unhealthy)} unhealthy` : 'no health checks';
  return h('section.card.summary',
    h('div.split',
      h('span', h('strong', headcount(service)),
        h('span.muted', ` · ${verdicts}${staged ? `, ${number(staged)} staged` : ''}${restarts ? ` · ${count(restarts, 'restart')}` : ''}`)),
      h('span.muted', `${count(service.cpus, 'CPU')} and ${memory(service.mem)} each · changed `, ago(service.version))),
    service.job ? jobLine(service.job) : healthBar(service),
    sentence && sentence !== deployment?.waits?.[0]?.text && h('p', sentence),
    service.delayedUntil && notice('warn', ['Because of failures, the next launch is ', due(service.delayedUntil), '.'],
      may('deploy', service.id) && steadyButton('Launch now', () => call('DELETE', `/v2/queue${service.id}/delay`))));
}

function actions(service) {
  return [
    service.job && runButton(service),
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
    concerns: (each) => each === id,
    run: (lock, form) => post(`/scale${id}`, { instances: Number(form.get('instances')), ...lock }),
  });
}

function restart({ id }) {
  ask({
    title: `Restart ${id}?`,
    label: 'Restart',
    danger: true,
    body: h('p', 'Every instance is replaced, within the bounds of its upgrade strategy.'),
    concerns: (each) => each === id,
    run: (lock) => post(`/restart${id}`, lock),
  });
}

function remove({ id, kind }) {
  ask({
    title: `Delete ${id}?`,
    label: 'Delete',
    danger: true,
    body: h('p', 'Its instances are killed, its versions are forgotten, and any persistent volumes are destroyed.'),
    concerns: (each) => each === id,
    async run(lock) {
      await call('DELETE', `/v2/${kind}s${id}`, lock);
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
  load: ({ id }) => get('/deployments', { service: id, ...listed() }),
  view: (page) => card('', deploymentTable(page)),
};

const explainTab = {
  label: 'Explain',
  view: (_, service, query, explanation) => [
    card('What the scheduler says', h('p.body', explanation?.sentence ?? 'Only the leader knows, and it did not answer.')),
    explanation?.offers?.length > 0 && card('Offers that did not fit', pagedTable('offset', [
      ['Host', (offer) => offer.host, '', (offer) => offer.host],
      ['Agent', (offer) => offer.agentId, 'mono muted'],
      ['Reasons', (offer) => offer.reasons.map((reason) => h('code.chip', reason)), 'long', (offer) => offer.reasons.join()],
    ], explanation.offers)),
    card('Last failure', service.lastFailure ? failure(service) : empty('No task has failed')),
  ],
};

function failure({ id, lastFailure: last }) {
  return facts(
    ['State', [badge(taskState(last.state)), ' ', ago(last.at)]],
    ['Message', h('code', last.message)],
    ['Task', [h('code', last.taskId), ' ', may('deploy', id) && link(to.service(id, { tab: 'logs', task: last.taskId, file: 'stderr' }), 'Logs')]],
    ['Host', last.host],
    ['Version', last.version]);
}
