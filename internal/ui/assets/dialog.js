import { h, render } from './dom.js';
import { refresh } from './route.js';
import { button, deploymentLink, notice, problem } from './widgets.js';

const dialog = document.querySelector('dialog');
let latest;

addEventListener('hashchange', () => dialog.close());

export function tell(title, body) {
  latest = {};
  render(dialog, h('div', { key: latest }, h('h2', { id: 'dialog-title' }, title), body, h('div.actions', button('Close', () => dialog.close()))));
  dialog.showModal();
}

export function lockNotice(ids) {
  return notice('warn', ['Deployment ', ids.map((id) => [deploymentLink(id), ' ']), 'is still in progress. Going on supersedes it where it stands.']);
}

// ask calls run(force, formData) once the user agrees. If a deployment's lock refuses
// that, the user may agree again, to force it. Any other failure is shown, and nothing is repeated.
export function ask({ title, body, label, danger, run, lockedBy = [] }) {
  const state = { lockedBy };
  const draw = () => latest === state && render(dialog, h('form', { key: state, onsubmit },
    h('h2', { id: 'dialog-title' }, title), body,
    state.lockedBy.length > 0 && lockNotice(state.lockedBy),
    state.error && problem(state.error),
    h('div.actions', button('Cancel', () => dialog.close(), { autofocus: danger }),
      h('button', { class: danger || state.lockedBy.length ? 'danger' : 'primary', 'aria-disabled': Boolean(state.busy) },
        state.lockedBy.length ? `${label} anyway` : label))));

  async function onsubmit(event) {
    event.preventDefault();
    if (state.busy) return;
    Object.assign(state, { busy: true, error: undefined });
    draw();
    try {
      await run(state.lockedBy.length > 0, new FormData(event.target));
      if (latest === state) dialog.close();
    } catch (error) {
      Object.assign(state, error.lockedBy?.length ? { lockedBy: error.lockedBy } : { error });
      if (latest === state && !dialog.open) dialog.showModal();
    }
    state.busy = false;
    draw();
    // A second press of Enter must not force anything.
    if (latest === state && state.lockedBy.length) dialog.querySelector('form > .actions button').focus();
    refresh();
  }

  latest = state;
  draw();
  dialog.showModal();
}

// attempt does what needs no confirmation, and shows a failure.
export async function attempt(title, run) {
  try {
    await run();
  } catch (error) {
    tell(title, problem(error));
  }
  refresh();
}
