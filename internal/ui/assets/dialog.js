import { h, render } from './dom.js';
import { loadFates } from './fates.js';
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

function lockNotice({ lockedBy, replaced, fates }) {
  return [
    notice('warn', [replaced && 'Nothing was changed, because another deployment has begun. ',
      'Deployment ', lockedBy.map((id) => [deploymentLink(id), ' ']), 'is still in progress. Going on supersedes it where it stands.']),
    fates,
  ];
}

// ask calls run(lock, formData) once the user agrees, where lock is for the request's query. If a deployment's lock
// refuses that, the user may agree again, to supersede the deployments that are named and no other. Any other failure
// is shown, and nothing is repeated. concerns(id) holds for the apps and pods that run changes.
export function ask({ title, body, label, danger, run, lockedBy = [], concerns = (_id) => false }) {
  const state = { lockedBy: [] };
  // The second click of two must not agree to a question that the first has brought up.
  const onclick = (event) => { if (event.detail > 1) event.preventDefault(); };
  const draw = () => latest === state && render(dialog, h('form', { key: state, onsubmit },
    h('h2', { id: 'dialog-title' }, title), body,
    state.lockedBy.length > 0 && lockNotice(state),
    state.error && problem(state.error),
    h('div.actions', button('Cancel', () => dialog.close(), { autofocus: danger }),
      h('button', { class: danger || state.lockedBy.length ? 'danger' : 'primary', 'aria-disabled': Boolean(state.busy), onclick },
        state.lockedBy.length ? `${label} anyway` : label))));

  async function locked(ids) {
    const fates = await loadFates(ids, 'supersede', concerns).catch(problem);
    Object.assign(state, { replaced: state.lockedBy.length > 0, lockedBy: ids, fates });
  }

  async function whileBusy(work) {
    Object.assign(state, { busy: true, error: undefined });
    draw();
    await work();
    state.busy = false;
    draw();
    // A second press of Enter must not force anything.
    if (latest === state && state.lockedBy.length) dialog.querySelector('form > .actions button').focus();
  }

  async function submit(form) {
    try {
      await run({ force: state.lockedBy.length > 0, supersede: state.lockedBy.join(',') }, form);
      if (latest === state) dialog.close();
    } catch (error) {
      if (error.lockedBy?.length) await locked(error.lockedBy);
      else state.error = error;
      if (latest === state && !dialog.open) dialog.showModal();
    }
    refresh();
  }

  function onsubmit(event) {
    event.preventDefault();
    if (!state.busy) whileBusy(() => submit(new FormData(event.target)));
  }

  latest = state;
  draw();
  dialog.showModal();
  if (lockedBy.length) whileBusy(() => locked(lockedBy));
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
