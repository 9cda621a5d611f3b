// Declaring, purging and deleting a queue.
import { change, withQuery } from '../lib/api.js';
import { QUEUE_ARGUMENTS } from '../lib/arguments.js';
import { plural } from '../lib/format.js';
import { goTo, routeOf } from '../lib/router.js';
import { html } from '../lib/view.js';
import { Dialog } from '../parts/dialog.js';
import { Check, Choice, Field, VhostChoice } from '../parts/fields.js';
import { TableEditor, readTable } from '../parts/table-editor.js';
import { nameOf } from '../parts/text.js';

const TYPES = [['', 'The vhost’s default'], 'classic', 'quorum'];

export function DeclareQueue() {
  async function action(form) {
    const route = routeOf.queue({ vhost: form.get('vhost'), name: form.get('name') });
    const type = form.get('type');
    const { status } = await change('PUT', route, {
      durable: form.has('durable'),
      auto_delete: form.has('auto_delete'),
      arguments: { ...(type && { 'x-queue-type': type }), ...readTable(form, 'arguments') },
    });
    goTo(route);
    return status === 201 ? 'Queue declared.' : 'That queue was there already.';
  }
  return html`
    <${Dialog} title="Declare a queue" submit="Declare" action=${action}>
      <${Field} label="Name" name="name" required />
      <div class="row">
        <${VhostChoice} />
        <${Choice} label="Type" name="type" choices=${TYPES} hint="Both types are replicated in the same way." />
      </div>
      <div class="row"><${Check} label="Durable" name="durable" checked /><${Check} label="Auto-delete" name="auto_delete" /></div>
      <${TableEditor} label="Arguments" noun="argument" name="arguments" known=${QUEUE_ARGUMENTS} />
    <//>`;
}

const subject = (queue) => html`<b>${nameOf(queue.name)}</b> in the vhost ${nameOf(queue.vhost)}`;

const lastCount = (n, noun) => (n == null ? 'Its count is not known now.' : `It held ${plural(n, noun)} at the last refresh.`);

export function PurgeQueue({ queue }) {
  async function action() {
    await change('DELETE', `${routeOf.queue(queue)}/contents`);
    return 'Queue purged.';
  }
  return html`
    <${Dialog} title="Purge this queue?" submit="Purge" destroys action=${action}>
      <p>Every ready message in ${subject(queue)} will be lost. ${lastCount(queue.messages_ready, 'ready message')}</p>
      <p class="muted">Messages that consumers hold are kept.</p>
    <//>`;
}

export function DeleteQueue({ queue }) {
  async function action(form) {
    await change('DELETE', withQuery(routeOf.queue(queue), { 'if-empty': form.has('empty'), 'if-unused': form.has('unused') }));
    goTo('queues');
    return 'Queue deleted.';
  }
  return html`
    <${Dialog} title="Delete this queue?" submit="Delete" destroys action=${action}>
      <p>${subject(queue)} will be lost, with its messages and bindings. ${lastCount(queue.messages, 'message')}</p>
      ${queue.consumers > 0 && html`<p>Its ${plural(queue.consumers, 'consumer')} will be cancelled.</p>`}
      <div class="row"><${Check} label="Only if empty" name="empty" /><${Check} label="Only if it has no consumers" name="unused" /></div>
    <//>`;
}
