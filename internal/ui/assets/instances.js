import { call, get } from './api.js';
import { ask } from './dialog.js';
import { h } from './dom.js';
import { taskState } from './format.js';
import { offset, to } from './route.js';
import { ago, badge, button, card, empty, link, pager, pageSize, search, table } from './widgets.js';

export const instancesTab = {
  label: 'Instances',
  load: ({ id }, { q }) => get('/instances', { service: id, q, offset: offset(), limit: pageSize }),
  view: (page, service, { q }) => card([search('Search task ids and hosts')],
    page.total ? table(columns(service), page.items, (instance) => instance.id) : empty(q ? 'Nothing matches' : 'No instances'),
    pager(page.total)),
};

export const shortID = (id) => id.match(/[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/)?.[0].slice(0, 8) ?? id;

function columns(service) {
  const logs = (task, text) => link(to.service(service.id, { tab: 'logs', task: task.id }), text);
  return [
    ['Index', (instance) => instance.index, 'tight'],
    ['Instance', (instance) => h('span.mono', { title: instance.id }, shortID(instance.id)), 'tight'],
    ['State', state],
    ['Host', (instance) => instance.host],
    ['Ports', (instance) => instance.ports.filter(Boolean).join(', '), 'minor'],
    ['Version', (instance) => (instance.outdated ? badge('outdated') : h('span.muted', { title: instance.version }, 'current')), 'tight'],
    ['Since', (instance) => ago(instance.since), 'num muted minor'],
    ['Logs', (instance) => h('div.links', instance.tasks.map((task) => logs(task, task.container ?? 'Logs')))],
    ['', (instance) => button('Kill', () => kill(service, instance), { class: 'small', 'aria-label': `Kill instance ${instance.index}` }), 'num tight'],
  ];
}

function state(instance) {
  const notes = [
    instance.killReason && `To be killed: ${instance.killReason}`,
    instance.healthCause,
    ...instance.tasks.map((task) => task.message && (task.container ? `${task.container}: ${task.message}` : task.message)),
  ];
  const verdict = instance.health === 'unknown' ? 'no verdict' : instance.health;
  return [
    h('div.links', badge(taskState(instance.state)), instance.health !== 'unchecked' && badge(verdict),
      instance.unready && badge('unready'), instance.volumes && h('span.badge', { title: instance.volumes.join('\n') }, 'volumes')),
    notes.map((note) => note && h('div.note', note)),
  ];
}

function kill({ id, kind, daemon, job }, instance) {
  const choice = (value, text) => h('label.choice', h('input', { type: 'radio', name: 'then', value, checked: value === 'replace' }), text);
  ask({
    title: `Kill instance ${instance.index} of ${id}?`,
    label: 'Kill',
    danger: true,
    body: [
      h('p', h('code', instance.id), ` on ${instance.host}`),
      choice('replace', 'Start another in its place'),
      kind === 'app' && !daemon && !job && choice('scale', 'Scale down by one'),
      instance.volumes && choice('wipe', 'Destroy its persistent volumes and start afresh'),
    ],
    run(force, form) {
      const wipe = form.get('then') === 'wipe';
      if (kind === 'pod') return call('DELETE', `/v2/pods${id}::instances/${instance.id}`, { wipe });
      return call('DELETE', `/v2/apps${id}/tasks/${instance.tasks[0].id}`, { wipe, scale: form.get('then') === 'scale', force });
    },
  });
}
