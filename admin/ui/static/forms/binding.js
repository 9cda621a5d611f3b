// Binding and unbinding.
import { change, listIn, path } from '../lib/api.js';
import { BINDING_ARGUMENTS } from '../lib/arguments.js';
import { html, useState } from '../lib/view.js';
import { Dialog } from '../parts/dialog.js';
import { Choice, Field, NameField } from '../parts/fields.js';
import { TableEditor, readTable } from '../parts/table-editor.js';
import { nameOf } from '../parts/text.js';
import { Remove } from './remove.js';

const between = (b) => path`bindings/${b.vhost}/e/${b.source}/${b.destination_type === 'queue' ? 'q' : 'e'}/${b.destination}`;

function Destination({ vhost }) {
  const [type, setType] = useState('queue');
  return html`
    <div class="row">
      <${Choice} label="To" name="destination_type" choices=${['queue', 'exchange']} onChange=${(event) => setType(event.target.value)} />
      <${NameField} label="Name" name="destination" list=${listIn(`${type}s`, vhost)} />
    </div>`;
}

export function Bind({ fixed }) {
  async function action(form) {
    await change('POST', between({ ...Object.fromEntries(form), ...fixed }), {
      routing_key: form.get('routing_key'),
      arguments: readTable(form, 'arguments'),
    });
    return 'Binding added.';
  }
  const title = fixed.source ? html`Bind from ${nameOf(fixed.source)}` : html`Bind to ${nameOf(fixed.destination)}`;
  return html`
    <${Dialog} title=${title} submit="Bind" action=${action}>
      ${fixed.source
        ? html`<${Destination} vhost=${fixed.vhost} />`
        : html`<${NameField} label="From exchange" name="source" list=${listIn('exchanges', fixed.vhost)} />`}
      <${Field} label="Routing key" name="routing_key" />
      <${TableEditor} label="Arguments" noun="argument" name="arguments" known=${BINDING_ARGUMENTS} />
    <//>`;
}

export const Unbind = ({ binding: b }) => html`
  <${Remove} title="Remove this binding?" submit="Unbind" route=${between(b) + path`/${b.properties_key}`} done="Binding removed.">
    <p><b>${nameOf(b.source)}</b> will stop routing to <b>${nameOf(b.destination)}</b> by the key “${nameOf(b.routing_key)}”.</p>
  <//>`;
