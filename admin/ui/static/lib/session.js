// Who is logged in. The token lasts as long as the tab.
import { savedStore, store } from './store.js';

export const session = savedStore(sessionStorage, 'session', null);

/** The vhost that lists are limited to, or '' for all. */
export const chosenVhost = savedStore(sessionStorage, 'vhost', '');

/** Why the last session ended, if the user did not end it. */
export const logoutReason = store('');

export function logOut(reason = '') {
  logoutReason.set(reason);
  session.set(null);
  chosenVhost.set('');
}

/** Whether the user has a tag's rights. This only hides what would be refused: the API decides. */
export function may(tag) {
  const tags = session.get()?.tags ?? [];
  return tags.includes(tag) || tags.includes('administrator');
}
