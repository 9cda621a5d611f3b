// Adding, changing and deleting a user.
import { change, refuseExisting } from '../lib/api.js';
import { goTo, routeOf } from '../lib/router.js';
import { session } from '../lib/session.js';
import { html } from '../lib/view.js';
import { Dialog } from '../parts/dialog.js';
import { Check, Field } from '../parts/fields.js';
import { muted, nameOf } from '../parts/text.js';
import { Remove } from './remove.js';

const TAGS = new Map([
  ['management', 'Uses this UI and the API, in their own vhosts.'],
  ['policymaker', 'Also changes policies there.'],
  ['monitoring', 'Sees every vhost, connection and node.'],
  ['administrator', 'Manages everything.'],
]);

const ownWarning = (user, text) => user?.name === session.get()?.name && html`<p class="notice warn">This is your own user. ${text}</p>`;

/** Edits `user`, or adds one. */
export function EditUser({ user }) {
  async function action(form) {
    const name = user?.name ?? form.get('name');
    const password = form.get('password');
    if (password !== form.get('repeat')) throw new Error('The two passwords differ.');
    if (!user) await refuseExisting('users', name, 'user');
    await change('PUT', routeOf.user({ name }), { tags: form.getAll('tag'), ...(password && { password }) });
    goTo(routeOf.user({ name }));
    return user ? 'User saved.' : 'User added. Now give it permissions in a vhost.';
  }
  const has = user?.tags ?? [];
  const secret = { type: 'password', autocomplete: 'new-password', required: !user };
  return html`
    <${Dialog} title=${user ? html`Edit ${nameOf(user.name)}` : 'Add a user'} submit="Save" action=${action}>
      ${ownWarning(user, 'A new password logs you out, and only another administrator can give back a tag.')}
      ${!user && html`<${Field} label="Name" name="name" required />`}
      <div class="row">
        <${Field} label="Password" name="password" ...${secret} hint=${user && 'Leave it empty to keep the present one.'} />
        <${Field} label="Password again" name="repeat" ...${secret} />
      </div>
      <fieldset>
        <legend>Tags (an application needs none)</legend>
        ${[...new Set([...TAGS.keys(), ...has])].map((tag) => html`
          <${Check} name="tag" value=${tag} checked=${has.includes(tag)} label=${html`${nameOf(tag)} ${muted(TAGS.get(tag))}`} />`)}
      </fieldset>
    <//>`;
}

export const DeleteUser = ({ user }) => html`
  <${Remove} title="Delete this user?" route=${routeOf.user(user)} done="User deleted." back="users">
    <p><b>${nameOf(user.name)}</b> will be deleted, with its permissions.</p>
    ${ownWarning(user, 'You will be logged out for good.')}
  <//>`;
