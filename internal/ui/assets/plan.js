// Every change of a definition is shown as a plan before it is applied.

import { post } from './api.js';
import { ask } from './dialog.js';
import { h } from './dom.js';
import { count, json, number } from './format.js';
import { badge, pageSize, table } from './widgets.js';

// definitionOf leaves out what the server adds.
export function definitionOf({ version, versionInfo, ...definition }) {
  return definition;
}

export function diffTable(fields) {
  const side = (tag, value) => value !== undefined && h(tag, typeof value === 'string' && value ? value : json(value));
  return h('div.diff', table([
    ['Field', (field) => [h('code', field.path), field.restarts && h('span.tag', 'restarts')], 'long bare'],
    ['Before', (field) => side('del', field.old), 'long'],
    ['After', (field) => side('ins', field.new), 'long'],
  ], fields));
}

const leading = ['/cmd', '/args', '/container', '/containers', '/instances', '/cpus', '/mem', '/portDefinitions', '/healthChecks', '/env'];

// fieldTable shows what a change sets. Of a new app or pod it leaves out what is empty, and among others it is folded.
export function fieldTable({ effect, fields }, amongOthers) {
  if (effect !== 'create') return fields.length > 0 && diffTable(fields);
  const rank = ({ path }) => (leading.includes(path) ? leading.indexOf(path) : leading.length);
  const filled = fields.filter((field) => field.path !== '/id' && !['""', '[]', '{}', 'false'].includes(JSON.stringify(field.new)));
  const shown = h('div.diff.fresh', table([
    ['Field', (field) => h('code', field.path), 'long bare'],
    ['Value', (field) => h('ins', typeof field.new === 'string' ? field.new : JSON.stringify(field.new, null, 1).replace(/\n */g, ' ')), 'long bare'],
  ], filled.sort((a, b) => rank(a) - rank(b))));
  return filled.length > 0 && (amongOthers ? h('details', h('summary', 'Its definition'), shown) : shown);
}

function consequence({ effect, from, to, restarts }) {
  if (effect === 'create') return `Starts ${count(to, 'instance')}.`;
  if (effect === 'delete') return `Kills ${count(from, 'instance')}.`;
  if (effect === 'finish') return 'Its definition stays, but it has yet to run as that says.';
  const scaled = from === to ? '' : `Scales from ${number(from)} to ${number(to)}. `;
  return scaled + (restarts ? `Replaces ${count(restarts, 'instance')}.` : 'Restarts nothing.');
}

function volumeNote({ effect, id, host, service, until }) {
  const fate = {
    retain: `is retained until ${until}, in case ${service} returns`,
    reuse: 'is used again',
    leave: `does not fit this definition; ${service} runs without its data, which is retained until ${until}`,
    destroy: 'is destroyed',
  }[effect];
  return h('p', 'The volume ', h('code', id), ` on ${host} ${fate}.`);
}

const gravity = ['delete', 'restart', 'scale', 'create', 'relabel', 'finish'];

function describe(plan) {
  const changes = gravity.flatMap((effect) => plan.changes.filter((change) => change.effect === effect));
  if (!changes.length) return h('p', 'No app or pod changes.');
  const tally = gravity.map((effect) => [effect, changes.filter((change) => change.effect === effect).length]).filter(([, n]) => n);
  return h('div.plan',
    plan.warnings.map(({ dependent, missing }) => h('p', badge('warning'), ` ${dependent} depends on ${missing}, which does not exist.`)),
    changes.length > 1 && h('p.links', tally.map(([effect, n]) => h('span', badge(effect), ` ${number(n)}`))),
    changes.slice(0, pageSize).map((change) => h('section',
      h('p', badge(change.effect), ' ', h('strong', change.id), ' ', consequence(change)),
      fieldTable(change, changes.length > 1))),
    plan.volumes.map(volumeNote),
    changes.length > pageSize && h('p.muted', `And ${number(changes.length - pageSize)} more.`));
}

// The number of live instances may drift while the user reads, and so may a count that the plan keeps. Nothing else may.
const substance = (plan) => JSON.stringify(plan.changes.map(({ id, effect, from, to, fields }) => [id, effect, from !== to && [from, to], fields]));

// review shows what the body would do and applies it if the user agrees. It throws if
// the body is refused, or if vet(plan) does.
export async function review({ title, label, body, vet, done, send = (lock) => post('/apply', { strict: true, ...lock }, body) }) {
  const dryRun = () => post('/plan', { strict: true }, body);
  const plan = await dryRun();
  vet?.(plan);
  ask({
    title,
    label,
    body: describe(plan),
    danger: plan.changes.some((change) => change.effect === 'delete'),
    lockedBy: plan.lockedBy,
    concerns: (id) => plan.changes.some((change) => change.id === id && change.effect !== 'finish' && (change.fields.length > 0 || change.effect === 'delete')),
    async run(lock) {
      if (substance(await dryRun()) !== substance(plan)) throw new Error('Something has changed since this plan was made. Cancel, and review it again.');
      await done(await send(lock));
    },
  });
}
