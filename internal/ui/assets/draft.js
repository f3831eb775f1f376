// An app as the form edits it. A field that the form lacks, or that the user leaves alone, stays exactly as it was.

import { Refusal } from './api.js';

const settingLabels = ['ekiden.deadline', 'ekiden.canary', 'ekiden.drain', 'ekiden.placement', 'ekiden.mode'];

const isObject = (value) => value?.constructor === Object;

export function refuseField(path, text) {
  return new Refusal(422, { message: `${path} ${text}`, details: [{ path, errors: [text] }] });
}

// kindOf tells what a parsed body is, as the server will.
export function kindOf(body) {
  if (!isObject(body)) return 'list';
  if ('containers' in body) return 'pod';
  return ['apps', 'groups', 'scaleBy', 'enforceRole'].some((key) => key in body) ? 'group' : 'app';
}

export function fitsForm(body) {
  const listOf = (list, fits) => list === undefined || (Array.isArray(list) && list.every(fits));
  return kindOf(body) === 'app' &&
    [body.env, body.labels, body.container, body.container?.docker].every((part) => part === undefined || isObject(part)) &&
    [body.networks, body.portDefinitions, body.container?.portMappings, body.healthChecks].every((list) => listOf(list, isObject)) &&
    listOf(body.constraints, Array.isArray);
}

// Maps become lists of [name, value], in which a name can be edited.
export function toDraft({ env = {}, labels = {}, ...app }) {
  const pairs = Object.entries(labels);
  const isSetting = ([name]) => settingLabels.includes(name);
  return { app, env: Object.entries(env), labels: pairs.filter((pair) => !isSetting(pair)), settings: Object.fromEntries(pairs.filter(isSetting)) };
}

export function fromDraft({ app, env, labels, settings }) {
  const result = { ...structuredClone(app), env: toMap('/env', env), labels: toMap('/labels', [...labels, ...Object.entries(settings)]) };
  if (result.container?.docker && !result.container.docker.image) {
    delete result.container.docker;
    result.container.type = 'MESOS';
    if (Object.values(result.container).every((value) => value === 'MESOS' || value.length === 0)) delete result.container;
  }
  return result;
}

function toMap(path, pairs) {
  const map = new Map();
  for (const [name = '', value = ''] of pairs) {
    if (!name && !value) continue;
    if (map.has(name)) throw refuseField(`${path}/${name}`, 'is given twice');
    map.set(name, value);
  }
  return Object.fromEntries(map);
}

export const networkMode = (app) => (app.networks?.length ? app.networks[0].mode ?? 'container' : 'host');

// What a mode has no place for is remembered, for a return to it: by app, and for each port as it was last spelt the other way.
const setAside = new WeakMap();
const twins = new WeakMap();

function respell(port, spell) {
  const { name, protocol, labels } = port;
  const twin = Object.assign(spell(port, twins.get(port)), { name, protocol, labels });
  twins.set(twin, port);
  return twin;
}

// setNetworkMode carries the ports over, since host mode spells them differently.
export function setNetworkMode(app, mode) {
  const was = networkMode(app);
  const kept = setAside.get(app) ?? { networks: {} };
  setAside.set(app, kept);
  kept.networks[was] = app.networks;
  app.networks = kept.networks[mode] ?? [{ mode }];
  if (mode === 'host' && was !== 'host') {
    app.portDefinitions = (app.container?.portMappings ?? []).map((mapping) => respell(mapping, ({ servicePort }) => ({ port: servicePort })));
    app.requirePorts = kept.requirePorts;
    delete app.container?.portMappings;
    if (kept.bare && app.container && Object.keys(app.container).length === 1) delete app.container;
  } else if (mode !== 'host' && was === 'host') {
    Object.assign(kept, { requirePorts: app.requirePorts, bare: !app.container });
    app.container ??= { type: 'MESOS' };
    app.container.portMappings = (app.portDefinitions ?? []).map((definition) =>
      respell(definition, ({ port }, earlier = { containerPort: 0, hostPort: 0 }) => ({ ...earlier, servicePort: port })));
    delete app.portDefinitions;
    delete app.requirePorts;
  }
}

export function setImage(app, image) {
  app.container ??= { type: 'DOCKER' };
  app.container.docker = { ...app.container.docker, image };
}

// setProtocol drops what the new kind of health check cannot have.
export function setProtocol(check, protocol) {
  check.protocol = protocol;
  const unfit = protocol === 'COMMAND' ? ['port', 'portIndex', 'ipProtocol'] : ['command'];
  if (!protocol.includes('HTTP')) unfit.push('path', 'ignoreHttp1xx');
  for (const name of unfit) delete check[name];
}
