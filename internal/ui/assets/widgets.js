import { h } from './dom.js';
import { duration, number } from './format.js';
import { amend, amended, current, offset, pageSize, to } from './route.js';
import { columnHead, sorted } from './sort.js';

export { pageSize };
const typingPauseMs = 120;

const tones = new Map(Object.entries({
  good: ['running', 'healthy', 'succeeded', 'finished', 'scheduled', 'claimed', 'met', 'leader', 'create', 'subscribed', 'active', 'used', 'accepted'],
  busy: ['deploying', 'in progress', 'staging', 'starting', 'scale', 'relabel', 'finish', 'proof'],
  warn: ['warning', 'waiting', 'delayed', 'paused', 'canary', 'rolled back', 'killing', 'unreachable', 'unclaimed', 'restart', 'outdated', 'unready',
    'draining', 'drained', 'inactive', 'retained', 'stray', 'in doubt'],
  bad: ['unhealthy', 'failed', 'failing', 'failure', 'error', 'lost', 'gone', 'dropped', 'delete', 'disconnected', 'refused', 'destroying', 'timed out'],
}).flatMap(([tone, words]) => words.map((word) => [word, tone])));

export const badge = (word) => h('span.badge', { class: tones.get(word) }, word);

export const link = (href, ...text) => h('a', { href }, ...text);

export const serviceLink = (id) => link(to.service(id), id);

export const deploymentLink = (id) => h('a.mono', { href: to.deployment(id), title: id }, id.slice(0, 8));

export const button = (label, onclick, props = {}) => h('button', { type: 'button', onclick, ...props }, label);

export const notice = (tone, text, ...actions) => h('div.notice', { class: tone }, h('div', text), h('div.actions', actions));

export const empty = (title, ...more) => h('div.empty', h('strong', title), more.map((part) => h('p', part)));

export const card = (title, ...body) => h('section.card', title && h('div.card-head', typeof title === 'string' ? h('h2', title) : title), body);

export const facts = (...pairs) => h('dl.facts', pairs.filter(Boolean).map(([name, value]) => [h('dt', name), h('dd', value)]));

export function ago(time) {
  if (!time) return '';
  const past = Date.now() - Date.parse(time);
  return h('time', { datetime: time, title: time }, past < -1000 ? `in ${duration(-past)}` : `${duration(past)} ago`);
}

// due is ago for what is still to come, though its time may have passed.
export const due = (time) => (Date.parse(time) - Date.now() > 1000 ? ago(time) : h('time', { datetime: time, title: time }, 'due now'));

export const heading = (above, title, ...actions) => h('div.heading', h('div', above, h('h1', title)), h('div.actions', actions));

// crumbs links to each group above an id.
export function crumbs(id) {
  const names = id.split('/').slice(1, -1);
  return h('nav.crumbs', { 'aria-label': 'Groups' }, link(to.group('/'), 'Apps'),
    names.map((name, i) => [h('span', '/'), link(to.group(`/${names.slice(0, i + 1).join('/')}`), name)]));
}

// tabs takes [label, address, selected] for each.
export function tabs(kind, items) {
  return h('nav', { class: kind }, items.map(([label, href, on]) => h('a', { href, 'aria-current': on ? 'page' : undefined }, label)));
}

// bar takes [tone, amount, noun] for each part. What they leave of the total stays grey.
export function bar(total, parts, rest = 'to come') {
  const shown = parts.filter(([, amount]) => amount > 0);
  const missing = total - shown.reduce((all, [, amount]) => all + amount, 0);
  if (missing > 0) shown.push(['', missing, rest]);
  const label = shown.map(([, amount, noun]) => `${number(amount)} ${noun}`).join(', ') || 'no instances';
  return h('div.bar', { role: 'img', 'aria-label': label, title: label },
    shown.map(([tone, amount, noun]) => h('span', { key: noun, class: tone, style: { flexGrow: (100 * amount) / Math.max(total, total - missing) } })));
}

export function healthBar({ instances, daemon, job, running, healthy, unhealthy, staged }) {
  return bar(daemon || job ? 0 : instances, [
    ['good', healthy, 'healthy'],
    ['plain', running - healthy - unhealthy, 'running without a verdict'],
    ['bad', unhealthy, 'unhealthy'],
    ['warn', staged, 'staged'],
  ]);
}

// table takes [title, cell(row), class, order] for each column; see Column. In a narrow window each cell shows its title.
export function table(columns, rows, keyOf, name = 'offset') {
  return h('div.scroll', h('table',
    h('thead', h('tr', columns.map((column) => columnHead(column, name)))),
    h('tbody', rows.map((row) => h('tr', { key: keyOf?.(row) }, columns.map(([title, cell, kind]) => h('td', { class: kind, 'data-title': title }, cell(row))))))));
}

// pager keeps its position in the query parameter of this name.
export function pager(total, name = 'offset') {
  const at = offset(name);
  if (at === 0 && total <= pageSize) return undefined;
  const last = Math.max(0, Math.ceil(total / pageSize) - 1) * pageSize;
  const step = (label, target) => h('a.button', { href: amended({ [name]: target || '' }), 'aria-disabled': target === at }, label);
  return h('nav.pager', { 'aria-label': 'Pages' },
    h('span', at < total ? `${number(at + 1)}–${number(Math.min(total, at + pageSize))} of ${number(total)}` : `Past the last of ${number(total)}`),
    step('First', 0), step('Previous', Math.max(0, Math.min(last, at - pageSize))), step('Next', Math.min(last, at + pageSize)), step('Last', last));
}

// pagedTable is for a list that the API gives whole.
export function pagedTable(name, columns, rows, keyOf) {
  return [table(columns, sorted(rows, columns, name).slice(offset(name), offset(name) + pageSize), keyOf, name), pager(rows.length, name)];
}

export function search(label) {
  const oninput = ({ target }) => {
    const q = target.value;
    setTimeout(() => target.isConnected && target.value === q && amend({ q: q.trim(), offset: '' }), typingPauseMs);
  };
  return h('input', { type: 'search', placeholder: label, 'aria-label': label, value: current().query.q, oninput });
}

// select takes [value, text] for each option.
export function select(options, props) {
  return h('select', props, options.map(([value, text]) => h('option', { key: `=${value}`, value }, text)));
}

// problem words a failed request, with each field that it names.
export function problem(error) {
  const fault = ({ path, errors, line }) => h('li', line && `Line ${line}, `, path === '/' ? 'The definition' : h('code', path), ': ', errors.join('; '));
  return h('div.notice.bad', { role: 'alert' },
    h('div', error.details?.length ? ['This was refused, and nothing has changed.', h('ul', error.details.map(fault))] : error.message));
}
