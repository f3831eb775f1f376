import { agentsPart, loadAgents } from './agents.js';
import { get, optional, post } from './api.js';
import { chart } from './charts.js';
import { ask } from './dialog.js';
import { h } from './dom.js';
import { count, number } from './format.js';
import { may } from './session.js';
import { ago, badge, bar, button, card, due, empty, facts, heading, pagedTable, serviceLink, table } from './widgets.js';

export function clusterPage() {
  return {
    title: 'Cluster',
    section: 'cluster',
    async load(query) {
      // A member tells what it knows even without a leader or a store, which is when this page matters most.
      const [status, members, agents, assignments, series, unknown] = await Promise.all([
        get('/status'), get('/members'), may('admin', '/') && optional(loadAgents(query)),
        ...['/assignments', '/series', '/unknown-tasks'].map((path) => may('read', '/') && optional(get(path))),
      ]);
      return { status, members, agents, assignments, series, unknown };
    },
    view: ({ status, members, agents, assignments, series, unknown }, query, cluster) => [
      heading('', 'Cluster'),
      cluster?.safeMode && safeMode(cluster),
      unknown?.tasks?.length > 0 && unknownTasks(unknown),
      agents && agentsPart(agents, query),
      h('div.halves', card('Members', memberTable(status, members)), card('Leader', leaderFacts(members.leader && cluster))),
      may('read', '/') && h('div.tiles', chart('Offers', series, 'offers', 'plain'), chart('Declined', series, 'declined', 'old'),
        chart('Launches', series, 'launches', 'good'), chart('Kills', series, 'kills', 'bad')),
      assignments && tokens(assignments),
    ],
  };
}

function memberTable(status, { leader, members }) {
  if (!members.length) return empty('No members are known', `${status.member} is out of touch with ZooKeeper.`);
  return table([
    ['Address', (member) => [member, member === status.member && h('span.tag', 'serves this page')], 'bare'],
    ['Role', (member) => badge(member === leader ? 'leader' : 'standby'), 'tight bare'],
  ], members);
}

function leaderFacts(cluster) {
  if (!cluster) return empty('No leader', 'Tasks keep running. Changes wait until a member is elected.');
  return facts(
    ['Mesos', [badge(cluster.subscribed ? 'subscribed' : 'disconnected'), ' ', cluster.master, cluster.masterError && h('div.note', cluster.masterError)]],
    ['Framework', cluster.frameworkId ? h('code', cluster.frameworkId) : 'Not registered yet'],
    cluster.subscribed && ['Offers', cluster.suppressed ? 'Suppressed: nothing waits for one' : `${count(cluster.waiting, 'instance')} waiting`],
    ['Safe mode', cluster.safeMode ? 'On' : 'Off'],
    cluster.takeover && ['Takeover', cluster.awaitingAdoption ? "Adopting Marathon's tasks" : 'In progress'],
    ['Term', cluster.term],
    ['Version', cluster.version]);
}

function safeMode({ exitRules = [], safeModeDeadline }) {
  const leave = () => ask({
    title: 'Leave safe mode?',
    label: 'Leave safe mode',
    danger: true,
    body: h('p', 'Scale-downs, rollouts and health kills go ahead, although Mesos has not confirmed every task.'),
    run: () => post('/safe-mode/exit'),
  });
  return card([h('h2', 'Safe mode'), safeModeDeadline && h('span.muted', 'Its deadline is ', due(safeModeDeadline)),
    may('admin', '/') && button('Leave safe mode', leave)],
    exitRules.length > 0 && table([
      ['Exit rule', (rule) => rule.name],
      ['Progress', (rule) => bar(rule.need, [['good', rule.have, 'done']]), 'health'],
      ['Have', (rule) => [number(rule.have), h('span.muted', ` / ${number(rule.need)}`)], 'num'],
      ['', (rule) => badge(rule.have >= rule.need ? 'met' : 'waiting'), 'num tight'],
    ], exitRules));
}

function unknownTasks({ held, tasks }) {
  const kill = () => ask({
    title: `Kill ${count(tasks.length, 'unknown task')}?`,
    label: 'Kill',
    danger: true,
    body: h('p', 'They run under this framework id but are not on record. If state was lost or is out of date, restore a backup instead.'),
    run: () => post('/unknown-tasks/kill'),
  });
  return card([h('h2', 'Unknown tasks'), held ? may('admin', '/') && button('Kill them', kill) : h('span.muted', 'These are killed slowly, unless they outnumber the known ones')],
    pagedTable('unknown', [
      ['Task', (task) => task.id, 'mono long', (task) => task.id],
      ['Agent', (task) => task.agentId, 'mono long', (task) => task.agentId],
      ['Seen', (task) => ago(task.since), 'num muted', (task) => task.since],
    ], tasks));
}

function shardTable(shards) {
  const cell = ({ shard, generation, claimed }) =>
    h('span.badge', { class: claimed ? 'good' : 'warn', title: `Generation ${generation}` }, shard, !claimed && ' unclaimed');
  return table([
    ['Member', ([member]) => member, 'tight'],
    ['Claimed', ([, own]) => `${own.filter((shard) => shard.claimed).length} of ${own.length}`, 'num tight'],
    ['Shards', ([, own]) => h('div.shards', own.map(cell)), 'long bare'],
  ], [...Map.groupBy(shards, (shard) => shard.member)]);
}

function tokens({ shards, tokens: unclaimed, revoked }) {
  const common = [
    ['Member', (token) => token.member],
    ['Action', (token) => token.action, 'tight'],
    ['For', (token) => (token.app ? serviceLink(token.app) : `shard ${token.shard}`)],
    ['Generation', (token) => token.generation, 'num'],
  ];
  return [
    card('Health check shards', shards.length ? shardTable(shards) : empty('No shards are assigned')),
    card('Unclaimed tokens', unclaimed.length
      ? pagedTable('tokens', [...common, ['Issued', (token) => ago(token.issuedAt), 'num muted']], unclaimed)
      : h('p.body.muted', 'No member owes a token.')),
    revoked.length > 0 && card('Revoked tokens',
      pagedTable('revoked', [...common, ['Reason', (token) => token.reason], ['Revoked', (token) => ago(token.revokedAt), 'num muted']], revoked)),
  ];
}
