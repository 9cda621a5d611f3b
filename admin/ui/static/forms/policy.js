// Adding, changing and deleting a policy.
import { change, listIn, path, refuseExisting } from '../lib/api.js';
import { POLICY_KEYS } from '../lib/arguments.js';
import { html } from '../lib/view.js';
import { Dialog } from '../parts/dialog.js';
import { Choice, Field, VhostChoice } from '../parts/fields.js';
import { TableEditor, readTable } from '../parts/table-editor.js';
import { nameOf } from '../parts/text.js';
import { Remove } from './remove.js';

const TARGETS = ['queues', 'exchanges', 'all', 'classic_queues', 'quorum_queues'];

const routeFor = ({ vhost, name }) => path`policies/${vhost}/${name}`;

/** Edits `policy`, or adds one. */
export function EditPolicy({ policy }) {
  async function action(form) {
    const { vhost, name } = policy ?? Object.fromEntries(form);
    if (!policy) await refuseExisting(listIn('policies', vhost), name, 'policy');
    await change('PUT', routeFor({ vhost, name }), {
      pattern: form.get('pattern'),
      'apply-to': form.get('target'),
      priority: Number(form.get('priority')),
      definition: readTable(form, 'definition'),
    });
    return 'Policy saved.';
  }
  const target = policy?.['apply-to'] ?? 'queues';
  return html`
    <${Dialog} title=${policy ? html`Edit ${nameOf(policy.name)}` : 'Add a policy'} submit="Save" action=${action}>
      ${!policy && html`<div class="row"><${Field} label="Name" name="name" required /><${VhostChoice} /></div>`}
      <${Field} label="Pattern" name="pattern" value=${policy?.pattern} required=${!policy} hint="A regular expression for names, such as ^jobs." />
      <div class="row">
        <${Choice} label="Applies to" name="target" choices=${[...new Set([...TARGETS, target])]} value=${target} />
        <${Field} label="Priority" name="priority" type="number" value=${policy?.priority ?? 0} hint="Of those that match, only the highest applies." />
      </div>
      <${TableEditor} label="Definition" noun="key" name="definition" known=${POLICY_KEYS} value=${policy?.definition} />
      <p class="muted">It applies at once. A length limit or TTL can drop messages that are already queued.</p>
    <//>`;
}

export const DeletePolicy = ({ policy }) => html`
  <${Remove} title="Delete this policy?" route=${routeFor(policy)} done="Policy deleted.">
    <p>What <b>${nameOf(policy.name)}</b> applies to in the vhost ${nameOf(policy.vhost)} falls to the next policy that matches, or to none.</p>
  <//>`;
