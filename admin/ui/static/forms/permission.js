// Setting and clearing a user's permissions in a vhost, or on one of its topic exchanges.
import { change, path } from '../lib/api.js';
import { html } from '../lib/view.js';
import { Dialog } from '../parts/dialog.js';
import { Field, NameField, VhostChoice } from '../parts/fields.js';
import { nameOf } from '../parts/text.js';
import { Remove } from './remove.js';

const routeFor = ({ vhost, user }, topic) => path`${topic ? 'topic-' : ''}permissions/${vhost}/${user}`;

const subject = ({ user, vhost, exchange }) =>
  [user && html` of ${nameOf(user)}`, vhost && html` in ${nameOf(vhost)}`, exchange && html` on ${nameOf(exchange)}`];

/** The form asks for whichever of user, vhost and exchange `permission` lacks. */
export function SetPermission({ permission, topic }) {
  async function action(form) {
    const { user, vhost, ...rules } = { ...permission, ...Object.fromEntries(form) };
    await change('PUT', routeFor({ user, vhost }, topic), rules);
    return 'Permissions set.';
  }
  const pattern = (label, name) => html`<${Field} label=${label} name=${name} value=${permission[name] ?? '.*'} />`;
  return html`
    <${Dialog} title=${html`${topic ? 'Topic permissions' : 'Permissions'}${subject(permission)}`} submit="Save" action=${action}>
      ${!permission.user && html`<${NameField} label="User" name="user" list="users" />`}
      ${!permission.vhost && html`<${VhostChoice} />`}
      ${topic && !permission.exchange && html`<${Field} label="Exchange" name="exchange" value="amq.topic" required />`}
      <div class="row">${!topic && pattern('Configure', 'configure')}${pattern('Write', 'write')}${pattern('Read', 'read')}</div>
      <p class="muted">Regular expressions for ${topic ? 'routing keys' : 'the names of queues and exchanges'}. They replace any that are set.</p>
    <//>`;
}

export const ClearPermission = ({ permission, topic }) => html`
  <${Remove} title=${html`Clear the permissions${subject(permission)}?`} submit="Clear" done="Permissions cleared."
    route=${routeFor(permission, topic) + (topic ? path`/${permission.exchange}` : '')}>
    <p>${topic ? `The user’s routing keys on ${permission.exchange ? 'this exchange' : 'every exchange of this vhost'} will no longer be restricted.` : 'The user will no longer be able to use this vhost.'}</p>
  <//>`;
