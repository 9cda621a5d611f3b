// Adding, changing and deleting a vhost.
import { change, refuseExisting } from '../lib/api.js';
import { plural } from '../lib/format.js';
import { goTo, routeOf } from '../lib/router.js';
import { chosenVhost } from '../lib/session.js';
import { html } from '../lib/view.js';
import { Dialog } from '../parts/dialog.js';
import { Choice, Field } from '../parts/fields.js';
import { nameOf } from '../parts/text.js';

/** Edits `vhost`, or adds one. */
export function EditVhost({ vhost }) {
  async function action(form) {
    const name = vhost?.name ?? form.get('name');
    if (!vhost) await refuseExisting('vhosts', name, 'vhost');
    await change('PUT', routeOf.vhost({ name }), {
      description: form.get('description'),
      tags: form.get('tags').split(',').map((tag) => tag.trim()).filter(Boolean),
      default_queue_type: form.get('type'),
    });
    goTo(routeOf.vhost({ name }));
    return 'Vhost saved.';
  }
  return html`
    <${Dialog} title=${vhost ? html`Edit ${nameOf(vhost.name)}` : 'Add a vhost'} submit="Save" action=${action}>
      ${!vhost && html`<${Field} label="Name" name="name" required />`}
      <${Field} label="Description" name="description" value=${vhost?.description} />
      <div class="row">
        <${Field} label="Tags" name="tags" value=${vhost?.tags?.join(', ')} hint="Separated by commas." />
        <${Choice} label="Default queue type" name="type" choices=${['classic', 'quorum']} value=${vhost?.default_queue_type} />
      </div>
    <//>`;
}

export function DeleteVhost({ vhost }) {
  async function action(form) {
    if (form.get('name') !== vhost.name) throw new Error('That is not the name of this vhost.');
    await change('DELETE', routeOf.vhost(vhost));
    if (chosenVhost.get() === vhost.name) chosenVhost.set('');
    goTo('vhosts');
    return 'Vhost deleted.';
  }
  return html`
    <${Dialog} title="Delete this vhost?" submit="Delete" destroys action=${action}>
      <p><b>${nameOf(vhost.name)}</b> will be lost, with all its queues, exchanges, policies and permissions.</p>
      <p>It held ${plural(vhost.messages, 'message')} at the last refresh.</p>
      <${Field} label="Type its name to confirm" name="name" required />
    <//>`;
}
