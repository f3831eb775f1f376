// A task's output: followed at its end, or with ?at=OFFSET one window of it.

import { get, Refusal } from './api.js';
import { h } from './dom.js';
import { number } from './format.js';
import { shortID } from './instances.js';
import { amend, amended, current, offset } from './route.js';
import { withoutEscapes } from './terminal.js';
import { card, empty, pageSize, select, tabs } from './widgets.js';

const windowBytes = 64 << 10; // the most that one request returns
const keptBytes = 4 * windowBytes;
const keptChunks = 2000;

export function logsTab() {
  let log = {};
  let pinned = true;
  return {
    label: 'Logs',
    async load(service, query) {
      const tasks = await choices(service);
      // The task stays the same while instances come and go.
      const task = query.task ?? log.task ?? tasks.keys().next().value;
      if (!task) return undefined;
      if (!tasks.has(task)) tasks.set(task, shortID(task));
      const source = { task, file: query.file === 'stderr' ? 'stderr' : 'stdout', at: query.at && offset('at') };
      if (Object.keys(source).some((key) => source[key] !== log[key])) {
        log = { ...source, chunks: [] };
        pinned = true;
      }
      const before = log;
      const after = await advance(before);
      if (log === before) log = after;
      return { tasks, log: after };
    },
    view(data) {
      if (!data) return card('', empty('No tasks', 'Logs are read from the sandbox of a present task, or of one that ended lately.'));
      const { task, file, at, chunks, trouble } = data.log;
      return card(controls(data), trouble && h('p.body.muted', trouble),
        (chunks.length > 0 || !trouble) && h('pre.code.log', {
          key: `${task} ${file} ${at}`,
          tabindex: 0,
          'aria-label': file,
          onscroll: ({ target }) => { pinned = target.scrollHeight - target.scrollTop - target.clientHeight < 8; },
          rendered: (pre) => { if (pinned && at === undefined) pre.scrollTop = pre.scrollHeight; },
        }, chunks.map((chunk) => h('span', { key: chunk }, chunk.data))),
        position(data.log));
    },
  };
}

async function choices({ id, lastFailure, endings = [] }) {
  const { items } = await get('/instances', { service: id, limit: pageSize });
  const tasks = new Map(items.flatMap((instance) => instance.tasks.map((task) =>
    [task.id, [`Instance ${instance.index}`, task.container, shortID(task.id), instance.host].filter(Boolean).join(' · ')])));
  for (const { taskId, index, host } of endings) if (!tasks.has(taskId)) tasks.set(taskId, `Ended · instance ${index} · ${shortID(taskId)} · ${host}`);
  if (lastFailure) tasks.set(lastFailure.taskId, `Last failure · ${shortID(lastFailure.taskId)} · ${lastFailure.host}`);
  return tasks;
}

// advance returns the log with what is new. What was read stays when the task or its agent has gone.
async function advance(log) {
  if (log.at !== undefined && log.chunks.length) return log;
  const read = (from) => get(`/logs/${log.task}`, { file: log.file, offset: from });
  let part;
  try {
    part = await read(log.at ?? log.next ?? -windowBytes);
    if (log.at === undefined && part.size - part.next > windowBytes) part = await read(-windowBytes); // it outruns us
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { ...log, trouble: error.message };
  }
  const follows = part.offset === log.next;
  const { text, rest } = withoutEscapes((follows ? log.rest : '') + part.data);
  const all = [...(follows ? log.chunks : []), { ...part, data: text }];
  const chunks = all.filter((chunk) => chunk.data && part.next - chunk.offset <= keptBytes).slice(-keptChunks);
  return { ...log, chunks, rest, next: part.next, size: part.size, ended: part.ended, trouble: undefined };
}

function controls({ tasks, log: { task, file } }) {
  return [
    select([...tasks], { 'aria-label': 'Task', value: task, onchange: ({ target }) => amend({ task: target.value, at: '' }) }),
    tabs('switch', ['stdout', 'stderr'].map((name) => [name, amended({ task, file: name, at: '' }), name === file])),
  ];
}

function position({ task, at, chunks, next, size, ended }) {
  if (size === undefined) return undefined;
  const start = chunks[0]?.offset ?? next;
  const step = (label, target, off) => h('a.button', { href: amended(off ? current().query : { task, at: target }), 'aria-disabled': off }, label);
  const following = at === undefined && (ended ? ' The task has ended.' : ' Following.');
  return h('nav.pager', { 'aria-label': 'Position in the log' },
    h('span', size ? `Bytes ${number(start)}–${number(next)} of ${number(size)}.` : 'The file is empty.', following),
    step('Start', 0, start === 0), step('Earlier', Math.max(0, start - windowBytes), start === 0),
    step('Later', next, at === undefined || next >= size), step('Follow', '', at === undefined));
}
