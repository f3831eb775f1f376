// Creating and editing. Apps have a form; anything that `ekiden apply` takes can be given as JSON.

import { get, Refusal } from './api.js';
import { ask } from './dialog.js';
import { h } from './dom.js';
import { fitsForm, fromDraft, kindOf, refuseField, toDraft } from './draft.js';
import { Fields } from './fields.js';
import { appForm } from './form.js';
import { json } from './format.js';
import { goTo, jsonArea, markLines } from './jsontext.js';
import { definitionOf, review } from './plan.js';
import { go, to } from './route.js';
import { may, reaches } from './session.js';
import { button, crumbs, heading, notice, problem } from './widgets.js';

// An edit is {version, and draft or text}. One that has been changed is kept here
// under its id until it is deployed or discarded, so following a link loses nothing.
const unsaved = new Map();

addEventListener('beforeunload', (event) => {
  if (unsaved.size) event.preventDefault();
});

function blank(group) {
  const id = group ? `${group}/` : '';
  return { draft: toDraft({ id, instances: 1, cpus: 0.1, mem: 128, disk: 0, portDefinitions: [{ name: 'http', port: 0 }] }) };
}

function existing({ version, app, pod }) {
  return app ? { version, draft: toDraft(definitionOf(app)) } : { version, text: json(definitionOf(pod)) };
}

// inGroup puts the group before each relative id at the top of a body. What is not JSON is left for the server to refuse.
function inGroup(text, group) {
  let body;
  try {
    body = JSON.parse(text);
  } catch {
    return text;
  }
  const relative = [body].flat().filter((each) => typeof each?.id === 'string' && /^[^/]/.test(each.id));
  if (!group || group === '/' || !relative.length) return text;
  for (const each of relative) each.id = `${group}/${each.id}`;
  return JSON.stringify(body);
}

export function editorPage({ id = '', group }, redraw) {
  const editor = new Editor(id, group, id ? to.service(id) : to.group(group ?? '/'), redraw);
  return {
    title: id ? `Edit ${id}` : 'New app',
    section: 'apps',
    async load() {
      if (!(id ? may('deploy', id) : reaches('deploy', group ?? '/'))) throw new Refusal(403, { message: `You may not change ${id || group || 'anything'}.` });
      // An edit outlives its app.
      const stored = id ? await get(`/services${id}`).catch((error) => {
        if (error.status !== 404 || !editor.edit) throw error;
      }) : undefined;
      editor.edit ??= stored ? existing(stored) : blank(group);
      return { stored };
    },
    view: ({ stored }) => editor.view(stored),
  };
}

class Editor {
  error;

  constructor(id, group, back, redraw) {
    Object.assign(this, { id, group, back, redraw, edit: unsaved.get(id), resumed: unsaved.has(id) });
  }

  view(stored) {
    const { id, edit } = this;
    const mode = (label, on, change) => button(label, () => on || this.attempt(change), { 'aria-pressed': on });
    const onsubmit = (event) => {
      event.preventDefault();
      this.attempt(() => this.review());
    };
    return [
      heading(crumbs(id || `${this.group ?? ''}/`), id ? `Edit ${id}` : 'New app', !stored?.pod &&
        h('div.switch', mode('Form', Boolean(edit.draft), () => this.showForm()), mode('JSON', !edit.draft, () => this.showJSON()))),
      this.resumed && notice('busy', 'These are the changes that you had not deployed. Discard drops them.'),
      stored && stored.version !== edit.version &&
        notice('warn', `${id} has changed since you began. Deploying this undoes that change; the review shows how.`),
      id && !stored && notice('warn', `${id} has been deleted since you began. Your text is kept, and deploying it creates ${id} again.`),
      this.error && h('div.faults', problem(this.error)),
      h('form.card.editor', { onsubmit },
        edit.draft ? appForm(new Fields(this.error?.details, (moved) => this.changed(moved)), edit.draft, !id) : this.textArea(),
        h('div.actions', button('Discard', () => this.discard()), h('button.primary', 'Review'))),
    ];
  }

  textArea() {
    const oninput = ({ target }) => {
      this.edit.text = target.value;
      this.changed();
    };
    return h('fieldset', h('div.field', h('span', h('label', { for: 'json' }, this.id ? 'Definition' : 'An app, a pod, a group or a list of them')),
      jsonArea(this.edit.text, this.error?.lines ?? [], oninput)));
  }

  // Errors name rows by position, so they go when rows move.
  changed(rowsMoved) {
    if (rowsMoved) this.error = undefined;
    unsaved.set(this.id, this.edit);
    this.redraw();
  }

  async attempt(action) {
    this.error = undefined;
    try {
      await action();
    } catch (error) {
      this.error = this.edit.draft ? error : markLines(error, this.edit.text);
    }
    this.redraw();
    if (!this.error || goTo(this.error)) return;
    const field = document.querySelector('.editor [aria-invalid=true], .editor .error[tabindex]');
    field?.focus({ preventScroll: true });
    (field ?? document.querySelector('main [role=alert]'))?.scrollIntoView({ block: 'center' });
  }

  showJSON() {
    Object.assign(this.edit, { text: json(fromDraft(this.edit.draft)), draft: undefined });
  }

  showForm() {
    const body = JSON.parse(this.edit.text);
    if (!fitsForm(body)) throw new Error('The form is for one well-formed app. Review this as JSON.');
    Object.assign(this.edit, { draft: toDraft(body), text: undefined });
  }

  review() {
    const body = inGroup(this.edit.draft ? JSON.stringify(fromDraft(this.edit.draft)) : this.edit.text, this.group);
    return review({
      title: 'Review',
      label: 'Deploy',
      body,
      vet: (plan) => this.vet(JSON.parse(body), plan),
      done: ({ changes, ongoing, deploymentId = ongoing[0] }) => {
        if (changes.length === 1 && changes[0].effect !== 'delete') return this.leave(to.service(changes[0].id));
        return this.leave(deploymentId ? to.deployment(deploymentId) : to.group('/'));
      },
    });
  }

  // The server's apply creates or replaces alike. Here the user has said which is meant.
  vet(body, { changes }) {
    const single = ['app', 'pod'].includes(kindOf(body));
    if (this.id && (!single || changes.some((change) => change.id !== this.id))) throw refuseField('/id', `must stay ${this.id}`);
    if (!this.id && single && changes[0]?.effect !== 'create') throw refuseField('/id', 'is taken');
  }

  discard() {
    if (!unsaved.has(this.id)) return this.leave(this.back);
    return ask({ title: 'Discard your changes?', label: 'Discard', danger: true, body: h('p', 'They have not been deployed, and cannot be brought back.'), run: () => this.leave(this.back) });
  }

  leave(address) {
    unsaved.delete(this.id);
    go(address);
  }
}
