// The editor for JSON: a text area with line numbers, and the way from an error to its place in the text.

import { h } from './dom.js';

/** @typedef {{message: string, details?: {path: string, errors: string[]}[]}} Fault */

/**
 * offsets finds where each value begins, or its key, by its path as the server spells it: /a(0)/b.
 * @param {string} text
 */
function offsets(text) {
  const found = new Map([['', 0]]);
  /** @type {{path: string, index?: number}[]} */
  const open = [];
  let path = '';
  let fresh = false;
  for (const { 0: token, index: at } of text.matchAll(/"(?:[^"\\]|\\.)*"|[{}[\],:]|[^\s{}[\],:"]+/g)) {
    const holder = open.at(-1);
    if (fresh && holder && token !== '}' && token !== ']') {
      path = holder.index === undefined ? `${holder.path}/${token.slice(1, -1)}` : `${holder.path}(${holder.index++})`;
      found.set(path, at);
    }
    fresh = ['{', '[', ','].includes(token);
    if (token === '{') open.push({ path });
    if (token === '[') open.push({ path, index: 0 });
    if (token === '}' || token === ']') open.pop();
  }
  return found;
}

/** @type {(text: string, offset: number) => number} */
const lineAt = (text, offset) => text.slice(0, offset).split('\n').length;

/**
 * placesOf returns the offset of each fault. That of a missing field is where its object begins.
 * @param {Fault} fault
 * @param {string} text
 */
export function placesOf({ message, details = [] }, text) {
  const line = (details[0]?.path === '/' ? details[0].errors[0].match(/^line (\d+)/) : message.match(/\(line (\d+) column/))?.[1];
  if (line) {
    const lines = text.split('\n');
    const before = lines.slice(0, Number(line) - 1).reduce((length, each) => length + each.length + 1, 0);
    return [before + Math.max(0, (lines[Number(line) - 1] ?? '').search(/\S/))];
  }
  const known = [...offsets(text)];
  return details.map(({ path }) => known
    .filter(([each]) => path.startsWith(each) && /^($|[/(])/.test(path.slice(each.length)))
    .reduce((best, each) => (each[0].length > best[0].length ? each : best), ['', 0])[1]);
}

/**
 * markLines returns the fault with the line of each of its details.
 * @param {Fault} fault
 * @param {string} text
 */
export function markLines(fault, text) {
  const lines = placesOf(fault, text).map((offset) => lineAt(text, offset));
  return { lines, message: fault.message, details: fault.details?.map((detail, i) => ({ ...detail, line: detail.path !== '/' && lines[i] })) };
}

/**
 * @param {string} text
 * @param {number[]} faulty the lines to mark
 * @param {(event: InputEvent) => void} oninput
 */
export function jsonArea(text, faulty, oninput) {
  const count = lineAt(text, text.length);
  /** @type {(from: number, to: number) => string} */
  const numbers = (from, to) => Array.from({ length: to - from }, (_, i) => `${from + i}\n`).join('');
  const marks = [...new Set(faulty)].filter((line) => line <= count).sort((a, b) => a - b);
  return h('div.json',
    h('pre.gutter', { 'aria-hidden': true },
      marks.map((line, i) => [numbers((marks[i - 1] ?? 0) + 1, line), h('mark', line), '\n']), numbers((marks.at(-1) ?? 0) + 1, count + 1)),
    h('textarea.mono', { name: 'json', id: 'json', spellcheck: 'false', wrap: 'off', rows: count + 1, 'aria-invalid': marks.length > 0, value: text, oninput }));
}

/**
 * goTo puts the cursor at the first fault, and reports whether there is one.
 * @param {Fault} fault
 */
export function goTo(fault) {
  const area = /** @type {HTMLTextAreaElement | null} */ (document.querySelector('.json textarea'));
  const places = area ? placesOf(fault, area.value) : [];
  if (!area || !places.length) return false;
  const first = Math.min(...places);
  area.focus({ preventScroll: true });
  area.setSelectionRange(first, first);
  document.querySelector('.gutter mark')?.scrollIntoView({ block: 'center' });
  return true;
}
