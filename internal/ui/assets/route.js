// All that says what is on the screen is in the address: #/page/id?query.

import { queryString } from './api.js';

export const pageSize = 50;

// Marathon's links write an id's slashes as %2F, and may end in a tab or a task.
const marathonTabs = new Map([['configuration', 'definition'], ['debug', 'explain'], ['volumes', 'volumes']]);

export function current() {
  const [address, search] = location.hash.slice(1).split(/\?(.*)/s);
  const [, path = address, tail] = address.match(/^(\/apps\/%2F[^/]+)\/([^/]+)/i) ?? [];
  const [page = 'apps', ...rest] = path.split(/\/|%2F/i).filter(Boolean);
  const wellFormed = rest.every((segment) => /^[\w.-]+$/.test(segment) && !/^\.\.?$/.test(segment));
  const implied = marathonTabs.has(tail) ? { tab: marathonTabs.get(tail) } : { q: tail?.includes('.') ? tail : undefined };
  return {
    page: wellFormed ? page : '',
    id: rest.map((segment) => `/${segment}`).join(''),
    query: Object.fromEntries([...new URLSearchParams(queryString(implied)), ...new URLSearchParams(search)]),
  };
}

export const to = {
  group: (id, query = {}) => (id === '/' ? '#/apps' : `#/group${id}`) + queryString(query),
  service: (id, query = {}) => `#/apps${id}${queryString(query)}`,
  edit: (id) => `#/edit${id}`,
  create: (group = '/') => `#/new${queryString({ group: group === '/' ? '' : group })}`,
  deployments: () => '#/deployments',
  deployment: (id) => `#/deployments/${id}`,
  cluster: () => '#/cluster',
  agent: (host) => `#/agent${queryString({ host })}`,
  problems: (group) => `#/problems${queryString({ within: group === '/' ? '' : group })}`,
  jobs: () => '#/jobs',
  volumes: () => '#/volumes',
  audit: () => '#/audit',
};

// amended is the present address with some of its query changed.
export function amended(changes) {
  const { page, id, query } = current();
  return `#/${page}${id}${queryString({ ...query, ...changes })}`;
}

export const go = (address) => location.assign(address);

// amend leaves no entry in the history.
export const amend = (changes) => location.replace(amended(changes));

export function offset(name = 'offset') {
  return Math.max(0, Number.parseInt(current().query[name], 10) || 0);
}

// listed is the part of a request that asks for the rows that the address names.
export const listed = () => ({ sort: current().query.sort, offset: offset(), limit: pageSize });

// refresh asks for the page to be loaded again now, after a write.
export const refresh = () => dispatchEvent(new Event('refresh'));

// redraw asks for the page to be drawn again from what has been loaded.
export const redraw = () => dispatchEvent(new Event('redraw'));
