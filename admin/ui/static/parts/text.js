// Small pieces of text: names, links, badges and tables of values.
import { UNKNOWN, visible } from '../lib/format.js';
import { routeOf } from '../lib/router.js';
import { html } from '../lib/view.js';

/** Text that a user chose. */
export const nameOf = (name) => html`<bdi class="name">${visible(name ?? '')}</bdi>`;

export const exchangeName = (name) => (name ? nameOf(name) : '(default)');

/** A link to the page of a queue, exchange, connection, channel, user or vhost. */
export const linkTo = (kind, object, label = kind === 'exchange' ? exchangeName(object.name) : nameOf(object.name)) =>
  html`<a href=${`#/${routeOf[kind](object)}`}>${label}</a>`;

/** The tone is good, warn, bad or plain. The words always say what the colour does. */
export const status = (tone, label, title) => html`<span class="status ${tone}" title=${title}>${label}</span>`;

export const muted = (text) => html`<span class="muted">${text}</span>`;

/** A falsy label is left out. */
export const tags = (labels) => labels.some(Boolean) &&
  html`<span class="tags">${labels.filter(Boolean).map((label) => html`<span class="tag">${label}</span>`)}</span>`;

/** The flags that a queue or exchange was declared with. */
export const flagsOf = (object) => [
  object.durable ? 'durable' : 'transient',
  object.auto_delete && 'auto-delete',
  object.exclusive && 'exclusive',
  object.internal && 'internal',
];

/** An AMQP table. Values are written as JSON, so that 1 and "1" differ. */
export function pairs(table) {
  const entries = Object.entries(table ?? {});
  if (!entries.length) return muted(UNKNOWN);
  return html`<ul class="pairs">${entries.map(([key, value]) =>
    html`<li>${muted(nameOf(key))} ${nameOf(JSON.stringify(value, null, 1).replace(/\n */g, ' '))}</li>`)}</ul>`;
}
