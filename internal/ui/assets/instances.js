import { call, get, post } from './api.js';
import { ask } from './dialog.js';
import { h } from './dom.js';
import { endingsCard } from './endings.js';
import { taskState } from './format.js';
import { listed, to } from './route.js';
import { may } from './session.js';
import { Meter } from './usage.js';
import { ago, badge, button, card, empty, link, pager, search, table } from './widgets.js';

export function instancesTab() {
  const meter = new Meter();
  return {
    label: 'Instances',
    load(service, { q }) {
      meter.poke(service);
      return get('/instances', { service: service.id, q, ...listed() });
    },
    view: (page, service, { q }) => [
      h('div.instances', card([search('Search task ids and hosts')],
        page.total ? table(columns(service), page.items, (instance) => instance.id) : empty(q ? 'Nothing matches' : 'No instances'),
        pager(page.total))),
      endingsCard(service),
      meter.view(service),
    ],
  };
}

export const shortID = (id) => id.match(/[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/)?.[0].slice(0, 8) ?? id;

function columns(service) {
  const logs = (task, text) => link(to.service(service.id, { tab: 'logs', task: task.id }), text);
  return [
    ['Index', (instance) => instance.index, 'tight', 'index'],
    ['Instance', (instance) => h('span.mono', { title: instance.id }, shortID(instance.id)), 'tight bare'],
    ['State', state, 'bare', 'state'],
    ['Address', addresses, 'long bare', 'host'],
    ['Version', (instance) => (instance.outdated ? badge('outdated') : h('span.muted', { title: instance.version }, 'current')), 'tight', 'version'],
    ['Since', (instance) => ago(instance.since), 'num muted', 'since'],
    ...may('deploy', service.id) ? [
      ['Logs', (instance) => h('div.links', instance.tasks.map((task) => logs(task, task.container ?? 'Logs'))), 'bare'],
      ['', (instance) => button('Kill', () => kill(service, instance), { class: 'small', 'aria-label': `Kill instance ${instance.index}` }), 'num tight'],
    ] : [],
  ];
}

// An instance is reached at the ports of its host, and on a container network at its own address.
function addresses({ host, ports, address, containerPorts = [] }) {
  const at = (name, numbers) => numbers.filter(Boolean).map((port) => `${name.includes(':') ? `[${name}]` : name}:${port}`);
  const onHost = at(host, ports);
  return h('div.links', !onHost.length && h('span', host),
    [...onHost, ...address ? at(address, containerPorts) : []].map((each) => h('a', { href: `http://${each}/`, target: '_blank', rel: 'noreferrer' }, each)));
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
    concerns: (each) => each === id,
    run(lock, form) {
      const task = instance.tasks[0].id;
      if (form.get('then') === 'scale') return call('DELETE', `/v2/apps${id}/tasks/${task}`, { scale: true, ...lock });
      return post(`/kill/${task}`, { wipe: form.get('then') === 'wipe' });
    },
  });
}
