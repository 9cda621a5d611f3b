// The frame of a page, and the blocks that pages are made of.
import { visible } from '../lib/format.js';
import { isOutage } from '../lib/poll.js';
import { html, useId, useLayoutEffect, useRef } from '../lib/view.js';
import { nameOf } from './text.js';

export function Page({ title, kind, actions, children }) {
  const heading = useRef(null);
  useLayoutEffect(() => {
    document.title = `${visible(title)} · Roost`;
  }, [title]);
  // As after a real page load, a keyboard or screen reader starts at the top.
  useLayoutEffect(() => heading.current.focus(), []);
  return html`
    <header class="page-head">
      <div>
        ${kind && html`<p class="muted">${kind}</p>`}
        <h1 ref=${heading} tabindex="-1">${nameOf(title)}</h1>
      </div>
      <div class="actions">${actions}</div>
    </header>
    ${children}`;
}

export function Panel({ title, actions, children }) {
  const id = useId();
  return html`
    <section class="panel" aria-labelledby=${id}>
      <header><h2 id=${id}>${title}</h2><div class="actions">${actions}</div></header>
      ${children}
    </section>`;
}

/** Shows what usePoll returned, once it has data. */
export function loaded({ data, error }, show) {
  if (data) return show(data);
  if (!error) return html`<p class="empty">Loading…</p>`;
  if (isOutage(error)) return html`<p class="empty">Not available now.</p>`;
  return html`<p class="empty" role="alert">${error.status === 404 ? 'This does not exist, or no longer does.' : error.message}</p>`;
}

/** Headline figures, each [label, value, note]. */
export const figures = (items) => html`
  <dl class="figures">${items.map(([label, value, note]) => html`
    <div><dt>${label}</dt><dd>${value}</dd>${note && html`<dd class="note">${note}</dd>`}</div>`)}
  </dl>`;

/** Labelled values, each [label, value]. A falsy item is left out. */
export const facts = (items) => html`
  <dl class="facts">${items.filter(Boolean).map(([label, value]) => html`<dt>${label}</dt><dd>${value}</dd>`)}</dl>`;
