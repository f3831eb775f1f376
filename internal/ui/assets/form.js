// The form for an app's common fields.

import { h } from './dom.js';
import { networkMode, setImage, setNetworkMode, setProtocol } from './draft.js';
import { at } from './fields.js';

const numeric = { numeric: true };
const operators = ['UNIQUE', 'CLUSTER', 'GROUP_BY', 'LIKE', 'UNLIKE', 'MAX_PER', 'IS'];
const protocols = ['MESOS_HTTP', 'MESOS_HTTPS', 'MESOS_TCP', 'COMMAND', 'HTTP', 'HTTPS', 'TCP'];

export function appForm(fields, draft, isNew) {
  const { app } = draft;
  return [
    basics(fields, app, isNew),
    network(fields, app),
    healthChecks(fields, app),
    releases(fields, draft.settings),
    constraints(fields, app),
    pairs(fields, 'Environment', 'variable', '/env', draft.env),
    pairs(fields, 'Labels', 'label', '/labels', draft.labels),
  ];
}

function basics(fields, app, isNew) {
  const own = (label, key, options) => fields.field(label, `/${key}`, at(app, key), options);
  return h('fieldset', h('legend', 'What runs'),
    h('div.row',
      own('Id', 'id', { readonly: !isNew, placeholder: '/team/web' }),
      fields.field('Docker image', '/container/docker', { value: app.container?.docker?.image, set: (image) => setImage(app, image) }, { placeholder: 'none' })),
    own('Command', 'cmd', { multiline: true, hint: 'Run by a shell. The first port is in $PORT0.' }),
    h('div.row', own('Instances', 'instances', numeric), own('CPUs', 'cpus', numeric), own('Memory, MiB', 'mem', numeric), own('Disk, MiB', 'disk', numeric)));
}

function network(fields, app) {
  const mode = networkMode(app);
  const host = mode === 'host';
  const numbers = host ? { port: 'Service port' } : { containerPort: 'Container port', hostPort: 'Host port', servicePort: 'Service port' };
  return [
    h('fieldset', h('legend', 'Network'), h('div.row',
      fields.field('Mode', '/networks', { value: mode, set: (next) => setNetworkMode(app, next) }, { choices: ['host', 'container/bridge', 'container'] }),
      mode === 'container' ? fields.field('Name', '', at(app.networks[0], 'name')) : h('div.field'))),
    fields.list({
      title: 'Ports',
      noun: 'port',
      path: host ? '/portDefinitions' : '/container/portMappings',
      rows: host ? app.portDefinitions : app.container?.portMappings,
      make: () => (host ? app.portDefinitions ??= [] : (app.container ??= { type: 'MESOS' }).portMappings ??= []),
      blank: () => (host ? { port: 0 } : { containerPort: 0, hostPort: 0 }),
      cells: (port, path) => [
        fields.field('Name', `${path}/name`, at(port, 'name')),
        fields.field('Protocol', `${path}/protocol`, at(port, 'protocol'), { choices: ['tcp', 'udp', 'udp,tcp'], value: port.protocol ?? 'tcp' }),
        Object.entries(numbers).map(([key, label]) => fields.field(label, `${path}/${key}`, at(port, key), { numeric: true, title: '0 picks a free one' })),
      ],
    }),
  ];
}

function healthChecks(fields, app) {
  const cells = (check, path) => {
    const protocol = String(check.protocol ?? 'HTTP');
    const own = (label, key, options) => fields.field(label, `${path}/${key}`, at(check, key), options);
    return [
      fields.field('Protocol', `${path}/protocol`, { value: protocol, set: (next) => setProtocol(check, next) },
        { choices: protocols, hint: protocol.startsWith('MESOS_') && 'Connects to 127.0.0.1' }),
      protocol.includes('HTTP') && own('Path', 'path'),
      protocol === 'COMMAND' &&
        fields.field('Command', `${path}/command`, { value: check.command?.value, set: (value) => { check.command = { value }; } }, { multiline: true }),
      protocol !== 'COMMAND' && [own('Port index', 'portIndex', numeric), own('Or port', 'port', numeric)],
      own('Grace, s', 'gracePeriodSeconds', { numeric: true, placeholder: '300' }),
      own('Interval, s', 'intervalSeconds', { numeric: true, placeholder: '60' }),
      own('Failures', 'maxConsecutiveFailures', { numeric: true, placeholder: '3' }),
    ];
  };
  return fields.list({
    title: 'Health checks', noun: 'health check', path: '/healthChecks', rows: app.healthChecks, cells,
    make: () => (app.healthChecks ??= []), blank: () => ({ protocol: 'MESOS_HTTP', path: '/', delaySeconds: 1, intervalSeconds: 10 }),
  });
}

function releases(fields, settings) {
  const setting = (label, name, options) => fields.field(label, `/labels/ekiden.${name}`, at(settings, `ekiden.${name}`), options);
  return h('fieldset', h('legend', 'Releases and placement'), h('div.row',
    setting('Deadline', 'deadline', { hint: 'Rolls back after, say, 10m' }),
    setting('Canary', 'canary', { hint: 'Holds at, say, 1 or 10%' }),
    setting('Drain', 'drain', { hint: 'Time before a kill, say 30s' }),
    setting('Placement', 'placement', { choices: ['', 'spread', 'binpack'] }),
    setting('Mode', 'mode', { choices: ['', 'daemon', 'job'] })));
}

function constraints(fields, app) {
  const cells = (rule) => [
    fields.field('Field', '', at(rule, 0)),
    fields.field('Operator', '', at(rule, 1), { choices: operators }),
    fields.field('Value', '', { value: rule[2], set: (value) => rule.splice(2, 1, ...(value ? [value] : [])) }),
  ];
  return fields.list({
    title: 'Constraints', noun: 'constraint', path: '/constraints', rows: app.constraints, cells,
    make: () => (app.constraints ??= []), blank: () => ['hostname', 'UNIQUE'],
  });
}

function pairs(fields, title, noun, path, rows) {
  const cells = (pair) => [
    fields.field('Name', '', at(pair, 0)),
    pair[1]?.secret === undefined ? fields.field('Value', '', at(pair, 1), { multiline: true }) : fields.field('Secret', '', at(pair[1], 'secret')),
  ];
  return fields.list({ title, noun, path, rows, cells, make: () => rows, blank: () => ['', ''], pathOf: ([name]) => `${path}/${name}` });
}
