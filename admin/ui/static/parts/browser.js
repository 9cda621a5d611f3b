// Pages through a queue's messages. It reads on demand, so that a message stays put while it is being read.
import { GetMessages } from '../forms/messages.js';
import { read, withQuery } from '../lib/api.js';
import { clock } from '../lib/format.js';
import { routeOf } from '../lib/router.js';
import { html, useState } from '../lib/view.js';
import { Opens } from './dialog.js';
import { Message, SHOWN_BYTES } from './message.js';
import { Panel, loaded } from './page.js';

export function Browser({ queue }) {
  // `trail` holds the id at which each page so far starts; the first page has none.
  const [page, setPage] = useState(null);
  async function show(trail) {
    const route = withQuery(`${routeOf.queue(queue)}/messages`, { from: trail.at(-1), truncate: SHOWN_BYTES });
    setPage({ trail, ...(await read(route).catch((error) => ({ error }))), at: Date.now() });
  }
  const actions = html`
    <${Opens} form=${GetMessages} queue=${queue} look="small">Take messages<//>
    <button type="button" class="small" onClick=${() => show([])}>${page ? 'Browse again' : 'Browse'}</button>`;
  return html`
    <${Panel} title="Messages" actions=${actions}>
      ${page ? loaded(page, ({ items, next }) => html`
        ${items.map((message) => html`<${Message} key=${message.id} message=${message} />`)}
        ${!items.length && html`<p class="empty">No messages.</p>`}
        <nav class="pager" aria-label="Pages of messages">
          <span class="muted">Page ${page.trail.length + 1}, in delivery order, as of ${clock(page.at)}</span>
          <button type="button" disabled=${!page.trail.length} onClick=${() => show(page.trail.slice(0, -1))}>Previous</button>
          <button type="button" disabled=${!next} onClick=${() => show([...page.trail, next])}>Next</button>
        </nav>`) : html`<p class="empty">Browsing changes nothing: no message is consumed, marked or kept from a consumer.</p>`}
    <//>`;
}
