import { authorization } from './credentials.js';

// The API is found beside the page, so a proxy may add a path prefix. The address
// is rebuilt because fetch refuses one with credentials, which a bookmark may have.
const root = new URL('..', location.origin + location.pathname);
const timeoutMs = 40_000; // longer than the server's own, whose error says more

export const v1 = '/ekiden/v1';

// Refusal is an answer other than 2xx, or with status 0 the lack of any answer.
export class Refusal extends Error {
  constructor(status, { message, details = [], deployments = [] }) {
    super(message);
    Object.assign(this, { status, details, lockedBy: deployments.map((d) => d.id) });
  }
}

export function queryString(values) {
  const pairs = Object.entries(values).filter(([, value]) => value !== undefined && value !== '');
  return pairs.length ? `?${new URLSearchParams(pairs)}` : '';
}

export async function call(method, path, query = {}, body = undefined) {
  const url = new URL(`.${path.split('/').map(encodeURIComponent).join('/')}${queryString(query)}`, root);
  const headers = { Accept: 'application/json', 'Content-Type': 'application/json', 'X-Requested-With': 'ekiden-ui' };
  if (authorization()) headers.Authorization = authorization();
  let response, text;
  try {
    response = await fetch(url, { method, body, headers, signal: AbortSignal.timeout(timeoutMs) });
    text = await response.text();
  } catch {
    const doubt = method === 'GET' || path === `${v1}/plan` ? '' : ' The request may have been applied: look before you repeat it.';
    throw new Refusal(0, { message: `Ekiden did not answer.${doubt}` });
  }
  const answer = text && response.headers.get('Content-Type')?.includes('json') ? JSON.parse(text) : undefined;
  if (!response.ok) throw new Refusal(response.status, { message: `The server answered with status ${response.status}.`, ...answer });
  return answer;
}

export const get = (path, query) => call('GET', v1 + path, query);
export const post = (path, query, body) => call('POST', v1 + path, query, body);

// optional is for the part of a page that may be missing, as during a change of leader.
export function optional(request) {
  return request.catch((error) => {
    if (!(error instanceof Refusal)) throw error;
    return undefined;
  });
}
