// The list of a group's subgroups, apps and pods.

import { call, get, optional } from './api.js';
import { chart, tile } from './charts.js';
import { ask } from './dialog.js';
import { h } from './dom.js';
import { count, memory, number, parentOf, within } from './format.js';
import { attention, loadProblems } from './problems.js';
import { amend, go, offset, to } from './route.js';
import { may, reaches } from './session.js';
import { ago, badge, button, card, crumbs, empty, heading, healthBar, link, pager, pageSize, search, select, table } from './widgets.js';

const conditions = ['running', 'deploying', 'waiting', 'delayed', 'unhealthy', 'suspended', 'failed', 'scheduled', 'finished'];

export function appsPage(group) {
  const top = group === '/';
  return {
    title: top ? 'Apps' : group,
    section: 'apps',
    async load(query) {
      const [list, problems, series] = await Promise.all([loadList(group, query), loadProblems(group), top && may('read', '/') && optional(get('/series'))]);
      return { list, problems, series };
    },
    view: ({ list, problems, series }, query, cluster) => [
      heading(!top && crumbs(group), top ? 'Apps' : group,
        !top && may('deploy', group) && button('Delete group', () => deleteGroup(group)),
        reaches('deploy', group) && h('a.button.primary', { href: to.create(group) }, 'New app')),
      attention(problems, group),
      top && cluster && totals(cluster, series),
      card(filters(query), list.total ? table(columns(group), list.items, (row) => `${row.kind}${row.id}`) : nothing(group, query), pager(list.total)),
    ],
  };
}

// A search covers everything below the group. Otherwise its subgroups come first, then what is directly in it.
async function loadList(group, { q, condition, sort }) {
  const at = offset();
  if (q || condition) return get('/services', { group, q, condition, sort, offset: at, limit: pageSize });
  const groups = await get('/groups', { group, sort: /^-?(id|running|unhealthy)$/.test(sort) ? sort : '', offset: at, limit: pageSize });
  const services = await get('/services', { group, direct: true, sort, offset: Math.max(0, at - groups.total), limit: pageSize - groups.items.length });
  return { total: groups.total + services.total, items: [...groups.items.map((item) => ({ ...item, kind: 'group' })), ...services.items] };
}

function totals(cluster, series) {
  const { running, staged, waiting, unhealthy } = cluster;
  return h('div.tiles',
    tile('Apps and pods', cluster.apps + cluster.pods, h('span.muted', `${count(cluster.deployments, 'deployment')} in progress`)),
    tile('Running instances', running, healthBar({ ...cluster, instances: running + staged + waiting }),
      h('span.muted', `${number(unhealthy)} unhealthy, ${number(waiting)} waiting`)),
    may('read', '/') && [chart('Offers', series, 'offers', 'plain'), chart('Launches', series, 'launches', 'good')]);
}

function filters({ condition = '' }) {
  return [
    search('Search ids and labels'),
    select([['', 'Any status'], ...conditions.map((name) => [name, name])],
      { 'aria-label': 'Status', value: condition, onchange: ({ target }) => amend({ condition: target.value, offset: '' }) }),
  ];
}

// A group's count leaves out its daemons and jobs, so more may run without anything being amiss.
function outOf({ kind, running, instances }) {
  if (running <= instances) return ` / ${number(instances)}`;
  return kind === 'group' ? '' : `, ${number(instances)} wanted`;
}

function columns(group) {
  const short = (row) => row.id.slice(group === '/' ? 1 : group.length + 1);
  const isGroup = (row) => row.kind === 'group';
  return [
    ['Name', (row) => (isGroup(row)
      ? link(to.group(row.id), `${short(row)}/`)
      : [link(to.service(row.id), short(row)), row.kind === 'pod' && h('span.tag', 'pod'), row.daemon && h('span.tag', 'daemon'), row.job && h('span.tag', 'job')]), 'name', 'id'],
    ['Status', (row) => (isGroup(row) ? h('span.muted', `group of ${number(row.services)}`) : badge(row.condition)), 'tight bare', 'condition'],
    ['Health', healthBar, 'health', 'unhealthy'],
    ['Running', (row) => [number(row.running), !row.daemon && !row.job && h('span.muted', outOf(row))], 'num bare', 'running'],
    ['Restarts', (row) => row.restarts > 0 && number(row.restarts), 'num minor', 'restarts'],
    ['CPUs each', (row) => !isGroup(row) && number(row.cpus), 'num minor', 'cpus'],
    ['Memory each', (row) => !isGroup(row) && memory(row.mem), 'num minor', 'mem'],
    ['Changed', (row) => ago(row.version), 'num muted minor', 'version'],
  ];
}

function nothing(group, { q, condition }) {
  if (q || condition) return empty('Nothing matches', 'A search looks at ids, and at labels as key=value.');
  return empty('No apps here yet', reaches('deploy', group) && [link(to.create(group), 'Create one'), ', or run ', h('code', 'ekiden apply app.json'), '.']);
}

function deleteGroup(id) {
  ask({
    title: `Delete the group ${id}?`,
    label: 'Delete',
    danger: true,
    body: [
      h('p', 'Every app and pod below it is killed and forgotten, and their persistent volumes are retained for a while; see Volumes.'),
      h('label.field', h('span', `Type ${id} to confirm`), h('input', { name: 'id', required: true, autofocus: true, autocomplete: 'off' })),
    ],
    concerns: (each) => within(each, id),
    async run(lock, form) {
      if (form.get('id') !== id) throw new Error(`That is not ${id}.`);
      await call('DELETE', `/v2/groups${id}`, lock);
      go(to.group(parentOf(id)));
    },
  });
}
