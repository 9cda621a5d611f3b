// Calls to the HTTP API.
import { parseJSON } from './json.js';
import { logOut, session } from './session.js';
import { store } from './store.js';

const READ_TIMEOUT_MS = 15_000;

/** Counts the changes made from this tab, so that what is on screen is read again after each. */
export const changes = store(0);

export class ApiError extends Error {
  /** The status is 0 if there was no answer. */
  constructor(status, reason) {
    super(reason);
    this.status = status;
  }
}

/** A template tag that percent-encodes the names put into it: path`queues/${vhost}/${name}`. */
export function path(parts, ...names) {
  return String.raw({ raw: parts }, ...names.map(encodeURIComponent));
}

/** Adds the parameters that have a value. */
export function withQuery(route, parameters) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)).toString();
  return query ? `${route}?${query}` : route;
}

/** The route of a list, for one vhost or for all. */
export const listIn = (list, vhost) => (vhost ? path`${list}/${vhost}` : list);

async function send(method, route, { body, headers, signal }) {
  // A browser resolves these as folders, even when they are encoded, so the request would reach another object.
  if (route.split('?')[0].split('/').some((name) => name === '.' || name === '..')) {
    throw new ApiError(400, 'A browser cannot ask for anything named "." or "..". Use the roost command or an AMQP client.');
  }
  const token = session.get()?.token;
  try {
    const response = await fetch(`api/${route}`, {
      method,
      signal,
      credentials: 'omit',
      cache: 'no-store',
      headers: { 'Content-Type': 'application/json', ...(token && { Authorization: `Bearer ${token}` }), ...headers },
      body: body instanceof Blob ? body : JSON.stringify(body),
    });
    return { response, text: await response.text() };
  } catch {
    const doubt = method === 'GET' ? '' : ' The request may or may not have taken effect.';
    throw new ApiError(0, `The node at ${location.host} does not answer.${doubt}`);
  }
}

export async function request(method, route, options = {}) {
  const { response, text } = await send(method, route, options);
  const data = text && response.headers.get('Content-Type')?.includes('json') ? parseJSON(text) : null;
  if (!response.ok) {
    if (data?.error === 'session_expired') logOut('Your session has ended. Log in again.');
    throw new ApiError(response.status, data?.reason ?? `The answer was HTTP ${response.status}.`);
  }
  const missing = response.headers.get('Roost-Missing-Nodes')?.split(',') ?? [];
  return { status: response.status, data, text, missing: missing.map((name) => decodeURIComponent(name.trim())) };
}

export function read(route, signal) {
  const timeout = AbortSignal.timeout(READ_TIMEOUT_MS);
  return request('GET', route, { signal: signal ? AbortSignal.any([signal, timeout]) : timeout });
}

export async function change(method, route, body, headers) {
  try {
    return await request(method, route, { body, headers });
  } finally {
    changes.set(changes.get() + 1);
  }
}

/** A PUT replaces what has the same name. A form that adds calls this first. */
export async function refuseExisting(list, name, kind) {
  const { data } = await read(withQuery(list, { name, columns: 'name' }));
  if (data.some((item) => item.name === name)) throw new Error(`A ${kind} with this name exists. Edit it, or choose another name.`);
}
