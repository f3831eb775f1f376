// Who the user is, and so which actions to offer. The server decides for itself what it allows.

import { get } from './api.js';
import { authorization, drop, hold } from './credentials.js';
import { h } from './dom.js';
import { within } from './format.js';
import { redraw } from './route.js';
import { button, problem } from './widgets.js';

const levels = ['read', 'deploy', 'admin'];

/** @type {Identity | undefined} */
let identity;

/** identify asks once, since the grants of a token never change. */
export async function identify() {
  identity ??= await get('/whoami');
}

/** @param {Level} level */
function pathsWith(level) {
  return (identity?.grants ?? []).map((grant) => grant.split('='))
    .filter(([, granted]) => levels.indexOf(granted) >= levels.indexOf(level)).map(([path]) => path);
}

/** @type {(level: Level, id: string) => boolean} */
export const may = (level, id) => pathsWith(level).some((path) => within(id, path));

/**
 * reaches also holds for a grant on something below the group.
 * @type {(level: Level, group: string) => boolean}
 */
export const reaches = (level, group) => may(level, group) || pathsWith(level).some((path) => within(path, group));

export function account() {
  if (!identity || identity.caller === 'anonymous') return undefined;
  const signOut = () => {
    drop();
    location.reload();
  };
  return h('span.account',
    h('span', { title: identity.grants.join('\n') }, identity.caller),
    authorization() && button('Sign out', signOut, { class: 'small' }));
}

/** @type {unknown} */
let failure;

/** @param {() => void} signedIn */
export function signInForm(signedIn) {
  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    const form = new FormData(/** @type {HTMLFormElement} */ (event.target));
    const user = String(form.get('user'));
    const secret = String(form.get('secret'));
    hold(user, user ? secret : secret.trim());
    try {
      identity = await get('/whoami');
      failure = undefined;
      signedIn();
    } catch (error) {
      drop();
      const wrong = /** @type {{status?: number}} */ (error).status === 401;
      failure = wrong ? new Error('That was not accepted. It may be mistyped, expired or revoked.') : error;
      redraw();
    }
  }

  const lapsed = authorization() && identity && new Error(`The server no longer accepts ${identity.caller}.`);
  const trouble = failure ?? lapsed;
  return h('form.card.sign-in', { key: 'sign-in', onsubmit },
    h('h1', 'Sign in'),
    Boolean(trouble) && problem(trouble),
    h('label.field', h('span', 'Token or password'),
      h('input', { name: 'secret', type: 'password', required: true, autofocus: true, autocomplete: 'current-password' })),
    h('label.field', h('span', 'User name'), h('input', { name: 'user', autocomplete: 'username' }), h('small', 'Only for a password.')),
    h('button.primary', 'Sign in'));
}
