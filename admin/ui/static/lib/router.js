// The address after the #: a page, the names of what it shows, and a list's filter and order.
import { path, withQuery } from './api.js';
import { store } from './store.js';

function parse() {
  const [route, query] = location.hash.replace(/^#\/?/, '').split('?');
  try {
    const [section, ...names] = route.replace(/\/$/, '').split('/').map(decodeURIComponent);
    return { route, section, names, query: Object.fromEntries(new URLSearchParams(query)) };
  } catch {
    return { route, section: null, names: [], query: {} };
  }
}

export const address = store(parse());
addEventListener('hashchange', () => address.set(parse()));

export function goTo(route) {
  location.hash = `#/${route}`;
}

/** Changes parameters of the present address, with no new entry in the history. */
export function setQuery(parameters) {
  const { route, query } = address.get();
  history.replaceState(null, '', `#/${withQuery(route, { ...query, ...parameters })}`);
  address.set(parse());
}

/** Where each object is: both its page and its route in the API. */
export const routeOf = {
  queue: ({ vhost, name }) => path`queues/${vhost}/${name}`,
  exchange: ({ vhost, name }) => path`exchanges/${vhost}/${name || 'amq.default'}`,
  connection: ({ name }) => path`connections/${name}`,
  channel: ({ name }) => path`channels/${name}`,
  user: ({ name }) => path`users/${name}`,
  vhost: ({ name }) => path`vhosts/${name}`,
};
