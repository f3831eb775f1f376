const numbers = new Intl.NumberFormat('en', { maximumFractionDigits: 3 });

export const number = (n) => numbers.format(n);

export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;

export const sum = (items, field) => items.reduce((total, item) => total + item[field], 0);

export function memory(mib) {
  return mib < 1024 ? `${number(mib)} MiB` : `${number(Math.round(mib / 102.4) / 10)} GiB`;
}

export function duration(ms) {
  const seconds = Math.max(0, ms / 1000);
  const [size, unit] = [[86400, 'd'], [3600, 'h'], [60, 'min']].find(([size]) => seconds >= size) ?? [1, 's'];
  return `${Math.floor(seconds / size)} ${unit}`;
}

export const parentOf = (id) => id.slice(0, id.lastIndexOf('/')) || '/';

export const taskState = (state) => state.replace('TASK_', '').replaceAll('_', ' ').toLowerCase();

export const json = (value) => JSON.stringify(value, null, 2);

export const within = (id, group) => group === '/' || id === group || id.startsWith(`${group}/`);
