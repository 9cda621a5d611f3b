// Declaring and deleting an exchange.
import { change } from '../lib/api.js';
import { EXCHANGE_ARGUMENTS } from '../lib/arguments.js';
import { usePoll } from '../lib/poll.js';
import { goTo, routeOf } from '../lib/router.js';
import { html } from '../lib/view.js';
import { Dialog } from '../parts/dialog.js';
import { Check, Choice, Field, VhostChoice } from '../parts/fields.js';
import { TableEditor, readTable } from '../parts/table-editor.js';
import { nameOf } from '../parts/text.js';
import { Remove } from './remove.js';

export function DeclareExchange() {
  const types = usePoll('overview', { once: true }).data?.exchange_types.map((type) => type.name) ?? [];
  async function action(form) {
    const route = routeOf.exchange({ vhost: form.get('vhost'), name: form.get('name') });
    const { status } = await change('PUT', route, {
      type: form.get('type'),
      durable: form.has('durable'),
      auto_delete: form.has('auto_delete'),
      internal: form.has('internal'),
      arguments: readTable(form, 'arguments'),
    });
    goTo(route);
    return status === 201 ? 'Exchange declared.' : 'That exchange was there already.';
  }
  return html`
    <${Dialog} title="Declare an exchange" submit="Declare" action=${action}>
      <${Field} label="Name" name="name" required />
      <div class="row"><${VhostChoice} /><${Choice} label="Type" name="type" required choices=${types} value="direct" /></div>
      <div class="row">
        <${Check} label="Durable" name="durable" checked />
        <${Check} label="Auto-delete" name="auto_delete" />
        <${Check} label="Internal" name="internal" />
      </div>
      <${TableEditor} label="Arguments" noun="argument" name="arguments" known=${EXCHANGE_ARGUMENTS} />
    <//>`;
}

export const DeleteExchange = ({ exchange }) => html`
  <${Remove} title="Delete this exchange?" route=${routeOf.exchange(exchange)} done="Exchange deleted." back="exchanges">
    <p><b>${nameOf(exchange.name)}</b> in the vhost ${nameOf(exchange.vhost)} will be lost, with its bindings.</p>
    <p class="muted">Clients that publish to it will get an error. Queues keep their messages.</p>
  <//>`;
