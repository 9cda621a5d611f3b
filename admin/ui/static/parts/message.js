// One message: a line that opens to show its properties and body.
import { download } from '../lib/download.js';
import { bytes, dateTime, plural } from '../lib/format.js';
import { html, useState } from '../lib/view.js';
import { facts } from './page.js';
import { exchangeName, muted, nameOf, pairs, tags } from './text.js';

/** How much of a body is put on the page. */
export const SHOWN_BYTES = 50_000;

function Contents({ message }) {
  const { headers, ...properties } = message.properties ?? {};
  const binary = message.payload_encoding === 'base64';
  const body = binary ? Uint8Array.from(atob(message.payload), (c) => c.charCodeAt(0)) : new TextEncoder().encode(message.payload);
  const whole = body.length === message.payload_bytes;
  const remarks = [binary && 'In base64.', (!whole || message.payload.length > SHOWN_BYTES) && 'Only its start is shown.'];
  return html`
    ${facts([
      ['Exchange', exchangeName(message.exchange)],
      ['Routing key', nameOf(message.routing_key)],
      message.published_at > 0 && ['Published', dateTime(message.published_at)],
      message.expires_at > 0 && ['Expires', dateTime(message.expires_at)],
      ['Properties', pairs(properties)],
      ['Headers', pairs(headers)],
      ['Body', html`${bytes(message.payload_bytes)} ${muted(remarks.filter(Boolean).join(' '))} ${whole && html`
        <button type="button" class="small" onClick=${() => download('message.bin', body)}>Download</button>`}`],
    ])}
    <pre>${message.payload.slice(0, SHOWN_BYTES)}</pre>`;
}

export function Message({ message }) {
  const [open, setOpen] = useState(false);
  return html`
    <details class="message" onToggle=${(event) => setOpen(event.target.open)}>
      <summary>
        <code>${message.payload ? nameOf(message.payload.slice(0, 200).replace(/\s+/g, ' ')) : muted('(empty)')}</code>
        ${tags([
          message.payload_encoding === 'base64' && 'base64',
          message.unacked && 'unacked',
          message.redelivered && 'redelivered',
          message.returns > 0 && plural(message.returns, 'return'),
        ])}
        ${message.published_at > 0 && html`<span class="muted minor">${dateTime(message.published_at)}</span>`}
        ${muted(bytes(message.payload_bytes))}
      </summary>
      ${open && html`<${Contents} message=${message} />`}
    </details>`;
}
