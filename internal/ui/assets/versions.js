import { call, get, post } from './api.js';
import { attempt } from './dialog.js';
import { h } from './dom.js';
import { definitionOf, diffTable, review } from './plan.js';
import { amended, go, offset, to } from './route.js';
import { may } from './session.js';
import { ago, button, card, empty, pager, pageSize, tabs } from './widgets.js';

export const versionsTab = {
  label: 'Versions',
  async load(service, query) {
    const version = service.versions.includes(query.version) ? query.version : service.version;
    const toCurrent = query.against === 'current' && version !== service.version;
    return { version, toCurrent, diff: await get(`/diff${service.id}`, toCurrent ? { from: version } : { to: version }) };
  },
  view: (data, service) => h('div.beside', versionList(service, data.version), comparison(service, data)),
};

function versionList(service, chosen) {
  const authorOf = (version) => service.authors?.filter((each) => each.version === version).map(({ author }) => ` by ${author}`);
  return card('',
    tabs('list', service.versions.slice(offset(), offset() + pageSize).map((version) => [
      [h('span', version), h('small', ago(version), authorOf(version), version === service.version && ' · current')], amended({ version }), version === chosen])),
    pager(service.versions.length));
}

function comparison(service, { version, toCurrent, diff }) {
  const head = version === service.version
    ? [h('h2', diff.from ? 'What the current version changed' : 'The first version on record')]
    : [
      tabs('switch', [['What it changed', amended({ against: '' }), !toCurrent], ['Changed since', amended({ against: 'current' }), toCurrent]]),
      may('deploy', service.id) && button('Roll back to this version', () => attempt('Roll back', () => restore(service, version))),
    ];
  return card(head, diff.fields.length ? diffTable(diff.fields) : empty('No field differs', 'A restart makes a version like this.'));
}

// restore keeps the present instance count. Like any rollback, it does not hold at a canary.
async function restore({ id, kind, instances }, version) {
  const old = definitionOf(await call('GET', kind === 'pod' ? `/v2/pods${id}::versions/${version}` : `/v2/apps${id}/versions/${version}`));
  (kind === 'pod' ? old.scaling : old).instances = instances;
  await review({
    title: `Roll ${id} back to ${version}?`,
    label: 'Roll back',
    body: JSON.stringify(old),
    send: (lock) => post(`/rollback${id}`, { to: version, keepCount: true, ...lock }),
    done: () => go(to.service(id)),
  });
}
