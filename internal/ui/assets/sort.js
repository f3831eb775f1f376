// Sorting by a column. The order is in the address, beside the position in the same list.

import { h } from './dom.js';
import { amended, current } from './route.js';

/** @type {(list: string) => string} */
const parameter = (list) => (list === 'offset' ? 'sort' : `${list}Sort`);

/** @type {<Row>(column: Column<Row>) => string | undefined} */
const nameOf = ([title, , , order]) => (typeof order === 'function' ? title.toLowerCase() : order);

/**
 * @template Row
 * @param {Column<Row>} column
 * @param {string} list the name of the parameter that holds the position
 */
export function columnHead(column, list) {
  const [title, , kind] = column;
  const name = nameOf(column);
  if (!name) return h('th', { scope: 'col', class: kind }, title);
  const chosen = current().query[parameter(list)];
  // Numbers and times begin with the greatest, which is usually what is looked for.
  const [first, second] = kind?.includes('num') ? [`-${name}`, name] : [name, `-${name}`];
  const direction = { [name]: 'ascending', [`-${name}`]: 'descending' }[chosen];
  return h('th.sortable', { scope: 'col', class: kind, 'aria-sort': direction },
    h('a', { href: amended({ [parameter(list)]: chosen === first ? second : first, [list]: '' }) }, title));
}

const alphabet = new Intl.Collator('en', { numeric: true });

/**
 * sorted orders a list that is here whole.
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>[]} columns
 * @param {string} list
 */
export function sorted(rows, columns, list) {
  const chosen = current().query[parameter(list)] ?? '';
  const key = columns.find((column) => nameOf(column) === chosen.replace(/^-/, ''))?.[3];
  if (typeof key !== 'function') return rows;
  const sign = chosen.startsWith('-') ? -1 : 1;
  return rows.toSorted((a, b) => {
    const [x, y] = [key(a), key(b)];
    return sign * (typeof x === 'number' && typeof y === 'number' ? x - y : alphabet.compare(String(x), String(y)));
  });
}
