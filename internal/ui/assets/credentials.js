// What the user has signed in with. It lasts as long as the tab, and is sent to the API alone.

const key = 'ekiden.authorization';

/** A browser may be set to refuse storage. The user then signs in for each load of the page. */
function stored() {
  try {
    return sessionStorage;
  } catch {
    return undefined;
  }
}

let held = stored()?.getItem(key) ?? undefined;

/** The value of the header Authorization, if the user has signed in here. */
export const authorization = () => held;

/**
 * The server takes a token as a password, with any user name.
 * @param {string} user
 * @param {string} secret
 */
export function hold(user, secret) {
  held = `Basic ${btoa(String.fromCharCode(...new TextEncoder().encode(`${user}:${secret}`)))}`;
  stored()?.setItem(key, held);
}

export function drop() {
  held = undefined;
  stored()?.removeItem(key);
}
