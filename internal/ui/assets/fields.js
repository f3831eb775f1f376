// Form controls that write straight into a draft, and show the server's errors for their paths.

import { h } from './dom.js';
import { button, select } from './widgets.js';

// at is a place in a draft. An empty value removes the key, so that its default applies.
export function at(holder, key) {
  return {
    value: holder[key],
    set(value) {
      if (value !== '') holder[key] = value;
      else if (Array.isArray(holder)) holder[key] = '';
      else delete holder[key];
    },
  };
}

// What is not a number is sent as it was typed, for the server to refuse by name.
const asNumber = (text) => (text.trim() !== '' && Number.isFinite(Number(text)) ? Number(text) : text.trim());

// Fields lives for one drawing of the form. Each error is shown once, by the first
// control that claims it, so a part comes before the whole that holds it.
export class Fields {
  #details;
  #changed;

  constructor(details, changed) {
    this.#details = new Set(details);
    this.#changed = changed;
  }

  #claim(path) {
    const mine = [...this.#details].filter((d) => d.path.startsWith(path) && /^($|[/(])/.test(d.path.slice(path.length)));
    for (const detail of mine) this.#details.delete(detail);
    return mine.map((d) => (d.path === path ? '' : `${d.path.slice(path.length).replace(/^\//, '')}: `) + d.errors.join('; ')).join('\n');
  }

  // field's options are hint, numeric, multiline and choices. The rest are attributes of the control.
  field(label, path, { value, set }, { hint, numeric, multiline, choices, ...attributes } = {}) {
    const error = path && this.#claim(path);
    const oninput = ({ target }) => {
      set(numeric ? asNumber(target.value) : target.value);
      this.#changed();
    };
    const props = { name: path, value: value ?? '', oninput, 'aria-invalid': Boolean(error), ...attributes };
    const typed = { spellcheck: 'false', autocomplete: 'off', inputmode: numeric && 'decimal', ...props };
    const control = choices
      ? select([...new Set([...choices, props.value])].map((choice) => [choice, choice || 'default']), props)
      : h(multiline ? 'textarea.mono' : 'input', multiline ? { rows: 1, ...typed } : typed);
    return h('label.field', h('span', label), control, error ? h('small.error', error) : hint && h('small', hint));
  }

  // list draws cells(row, path) for each row. make() returns the list to add to, creating it if need be.
  list({ title, noun, path, rows = [], make, blank, cells, pathOf = (row, i) => `${path}(${i})` }) {
    const edit = (change) => () => {
      change();
      this.#changed(true);
    };
    const errors = (where) => {
      const text = this.#claim(where);
      return text && h('small.error', { tabindex: -1 }, text);
    };
    return h('fieldset', h('legend', title),
      rows.map((row, i) => h('div.entry', { key: row },
        h('div.row', cells(row, pathOf(row, i)), button('Remove', edit(() => rows.splice(i, 1)), { 'aria-label': `Remove ${noun} ${i + 1}` })),
        errors(pathOf(row, i)))),
      errors(path),
      h('div', button(`Add ${noun}`, edit(() => make().push(blank())), { class: 'small' })));
  }
}
