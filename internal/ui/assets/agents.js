// The agents with their free resources, and one host with what runs on it.

import { call, get, v1 } from './api.js';
import { ask, attempt } from './dialog.js';
import { h } from './dom.js';
import { count, memory, number, taskState } from './format.js';
import { listed, to } from './route.js';
import { ago, badge, bar, button, card, empty, facts, heading, link, notice, pagedTable, pager, search, serviceLink, table } from './widgets.js';

/** @type {[keyof Resources, string, (amount: number) => string][]} */
const resources = [['cpus', 'CPUs', number], ['mem', 'memory', memory], ['disk', 'disk', memory], ['gpus', 'GPUs', number]];

/** @type {(query: Query) => Promise<Agents>} */
export const loadAgents = ({ q }) => get('/agents', { q, ...listed() });

/** @type {(total: number, free: number) => Child} */
const freeBar = (total, free) => bar(total, [['good', free, 'free']], 'taken');

/** @type {(total: Resources, free: Resources, first?: Child) => Child} */
function tiles(total, free, first) {
  return h('div.tiles', first, resources.filter(([field]) => total[field] > 0).map(([field, name, format]) => h('div.card.tile',
    h('span.muted', `Free ${name}`), h('strong', format(free[field])), freeBar(total[field], free[field]), h('span.muted', `of ${format(total[field])}`))));
}

/** @type {(agent: Agent) => Child} */
const attributes = (agent) => Object.entries(agent.attributes ?? {}).map(([name, value]) => h('code.chip', `${name}=${value}`));

/** @type {(masterError: string | undefined) => Child} */
const unlisted = (masterError) => masterError && notice('warn', `The master does not list its agents, so their states and resources are unknown: ${masterError}`);

/** @type {Column<Agent>[]} */
const columns = [
  ['Host', (agent) => [link(to.agent(agent.host), agent.host), h('div', attributes(agent))], 'name', 'host'],
  ['State', (agent) => badge(agent.state || 'unknown'), 'tight bare', 'state'],
  ['Instances', (agent) => number(agent.instances), 'num', 'instances'],
  ...resources.slice(0, 3).map(([field, name, format]) => /** @type {Column<Agent>} */ ([`Free ${name}`,
    ({ total, free }) => total[field] > 0 && [format(free[field]), h('span.muted', ` / ${format(total[field])}`), freeBar(total[field], free[field])], 'num gauge', field])),
  ['', (agent) => drainButton(agent, 'small'), 'num tight'],
];

/** @type {(agents: Agents, query: Query) => Child} */
export function agentsPart({ total, items, capacity, free, masterError }, { q }) {
  return [
    unlisted(masterError) || tiles(capacity, free, h('div.card.tile', h('span.muted', q ? 'Matching agents' : 'Agents'), h('strong', number(total)), h('span.muted', 'Only active ones count as free'))),
    h('div.agents', card([h('h2', 'Agents'), search('Search hosts, states and attributes')],
      total ? table(columns, items, (/** @type {Agent} */ agent) => agent.id ?? agent.host) : empty(q ? 'Nothing matches' : 'No agent is known'), pager(total))),
  ];
}

const ties = { daemon: 'Stays: a daemon', volume: 'Stays with its volumes', job: 'Stays until its run ends' };

/** @type {(agent: {host: string, drain?: Drain}, kind: string) => Child} */
function drainButton({ host, drain }, kind) {
  const label = drain ? 'Undrain' : 'Drain';
  return button(label, () => attempt(label, () => (drain ? askToUndrain(host) : askToDrain(host))), { class: kind, 'aria-label': `${label} ${host}` });
}

/** @param {string} host */
async function askToDrain(host) {
  /** @type {Host} */
  const { instances } = await get(`/agents/${host}`);
  const staying = instances.filter((tenant) => tenant.tie);
  ask({
    title: `Drain ${host}?`,
    label: 'Drain',
    danger: true,
    body: [
      h('p', `${count(instances.length - staying.length, 'instance')} will move to other agents, and nothing new is placed here until it is undrained.`),
      staying.length > 0 && h('p', 'Daemons, jobs and instances with volumes stay: ', [...new Set(staying.map((tenant) => tenant.service))].join(', '), '.'),
    ],
    run: () => call('PUT', `${v1}/agents/${host}/drain`),
  });
}

/** @param {string} host */
function askToUndrain(host) {
  ask({
    title: `Undrain ${host}?`,
    label: 'Undrain',
    danger: false,
    body: h('p', 'It takes instances again. Those that have left do not move back.'),
    run: () => call('DELETE', `${v1}/agents/${host}/drain`),
  });
}

/** @type {Column<Tenant>[]} */
const tenantColumns = [
  ['App or pod', (tenant) => serviceLink(tenant.service), 'name', (tenant) => tenant.service],
  ['Index', (tenant) => tenant.index, 'num', (tenant) => tenant.index],
  ['State', (tenant) => badge(tenant.alive ? taskState(tenant.state) : 'volumes only'), 'bare', (tenant) => tenant.state],
  ['In a drain', (tenant) => (tenant.tie ? ties[tenant.tie] : 'Moves'), '', (tenant) => tenant.tie ?? ''],
  ['Since', (tenant) => ago(tenant.since), 'num muted', (tenant) => tenant.since],
];

/** @returns {Page<Host>} */
export function hostPage() {
  return {
    title: 'Agent',
    section: 'cluster',
    load: ({ host }) => get(`/agents/${host}`),
    view: (host) => [
      heading(h('nav.crumbs', link(to.cluster(), 'Cluster')), [host.host, host.agents.map((agent) => badge(agent.state || 'unknown'))], drainButton(host, '')),
      unlisted(host.masterError),
      host.drain && notice('warn', [`${host.drain.author ?? 'An operator'} asked for a drain `, ago(host.drain.since), '.']),
      host.agents.filter((agent) => agent.id).map((agent) => [
        tiles(agent.total, agent.free),
        card('', facts(['Agent', h('code', agent.id)], agent.attributes && ['Attributes', attributes(agent)])),
      ]),
      card('Instances', host.instances.length ? pagedTable('offset', tenantColumns, host.instances, (/** @type {Tenant} */ tenant) => tenant.id) : empty('None of ours is here')),
    ],
  };
}
