// Publishing a message, and taking messages out of a queue.
import { change } from '../lib/api.js';
import { MESSAGE_PROPERTIES } from '../lib/arguments.js';
import { clock, plural } from '../lib/format.js';
import { routeOf } from '../lib/router.js';
import { html, useState } from '../lib/view.js';
import { Dialog } from '../parts/dialog.js';
import { Check, Choice, Field, labelled } from '../parts/fields.js';
import { Message } from '../parts/message.js';
import { TableEditor, readTable } from '../parts/table-editor.js';
import { exchangeName, nameOf } from '../parts/text.js';

/** Publishes to an exchange, or straight to a queue. It stays open, for the next message. */
export function Publish({ queue, exchange = { vhost: queue.vhost, name: '' } }) {
  const [outcome, setOutcome] = useState(null);
  async function action(form) {
    setOutcome(null);
    const headers = readTable(form, 'headers');
    const { data } = await change('POST', `${routeOf.exchange(exchange)}/publish`, {
      routing_key: queue?.name ?? form.get('routing_key'),
      payload: form.get('payload'),
      payload_encoding: form.has('base64') ? 'base64' : 'string',
      properties: {
        delivery_mode: form.has('persistent') ? 2 : 1,
        ...(Object.keys(headers).length > 0 && { headers }),
        ...readTable(form, 'properties'),
      },
    });
    setOutcome(data.routed
      ? html`<p class="notice good">Published and confirmed at ${clock(Date.now())}.</p>`
      : html`<p class="notice warn">Not routed: no queue is bound for this message, so it was dropped.</p>`);
  }
  return html`
    <${Dialog} title=${html`Publish to ${queue ? nameOf(queue.name) : exchangeName(exchange.name)}`} submit="Publish" dismiss="Close" action=${action}>
      ${!queue && html`<${Field} label="Routing key" name="routing_key" />`}
      ${labelled('Body', html`<textarea name="payload" rows="6"></textarea>`)}
      <div class="row"><${Check} label="Persistent" name="persistent" checked /><${Check} label="The body is in base64" name="base64" /></div>
      <${TableEditor} label="Headers" noun="header" name="headers" />
      <${TableEditor} label="Properties" noun="property" name="properties" known=${MESSAGE_PROPERTIES} />
      <div role="status">${outcome}</div>
    <//>`;
}

const FATES = [
  ['ack_requeue_true', 'Put them back, marked as redelivered'],
  ['reject_requeue_false', 'Reject them: dead-letter or drop'],
  ['ack_requeue_false', 'Remove them for good'],
];

export function GetMessages({ queue }) {
  // Removed messages exist nowhere else, so those of earlier rounds stay on show.
  const [taken, setTaken] = useState(null);
  async function action(form) {
    const { data } = await change('POST', `${routeOf.queue(queue)}/get`, { count: Number(form.get('count')), ackmode: form.get('ackmode'), encoding: 'auto' });
    setTaken([...(taken ?? []), ...data]);
  }
  return html`
    <${Dialog} title=${html`Take messages from ${nameOf(queue.name)}?`} submit="Take" dismiss="Close" destroys action=${action}>
      <p>This takes messages from the head of the queue, as a consumer would. To look without changing anything, browse.</p>
      <div class="row">
        <${Field} label="How many" name="count" type="number" min="1" max="1000" value="1" required />
        <${Choice} label="Then" name="ackmode" choices=${FATES} />
      </div>
      <p role="status">${taken && `Took ${plural(taken.length, 'message')}.`}</p>
      ${taken?.length > 0 && html`<div class="panel">${taken.map((message) => html`<${Message} message=${message} />`)}</div>`}
    <//>`;
}
