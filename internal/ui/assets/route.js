// All that says what is on the screen is in the address: #/page/id?query.

import { queryString } from './api.js';

export function current() {
  const [path, search] = location.hash.slice(1).split(/\?(.*)/s);
  // Marathon's links write an id's slashes as %2F.
  const [page = 'apps', ...rest] = path.split(/\/|%2F/i).filter(Boolean);
  const wellFormed = rest.every((segment) => /^[\w.-]+$/.test(segment) && !/^\.\.?$/.test(segment));
  return {
    page: wellFormed ? page : '',
    id: rest.map((segment) => `/${segment}`).join(''),
    query: Object.fromEntries(new URLSearchParams(search)),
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

// refresh asks for the page to be loaded again now, after a write.
export const refresh = () => dispatchEvent(new Event('refresh'));
