// The list of users, and one user.
import { DeleteUser, EditUser } from '../forms/user.js';
import { usePoll } from '../lib/poll.js';
import { routeOf } from '../lib/router.js';
import { html } from '../lib/view.js';
import { linkColumn } from '../parts/columns.js';
import { Opens } from '../parts/dialog.js';
import { List } from '../parts/list.js';
import { Page, Panel, facts, loaded } from '../parts/page.js';
import { Permissions } from '../parts/permissions.js';
import { muted, nameOf, status, tags } from '../parts/text.js';

const tagsOf = (user) => (user.tags?.length ? tags(user.tags.map(nameOf)) : muted('none'));

export function Users() {
  const permissions = usePoll('permissions?columns=user,vhost').data;
  const byUser = Map.groupBy(permissions ?? [], (permission) => permission.user);
  const vhostsOf = ({ name }) => (byUser.has(name) ? tags(byUser.get(name).map(({ vhost }) => nameOf(vhost))) : status('warn', 'No access'));
  const columns = [linkColumn('user'), { title: 'Tags', cell: tagsOf }, { title: 'Vhosts', cell: (user) => permissions && vhostsOf(user) }];
  return html`
    <${Page} title="Users" actions=${html`<${Opens} form=${EditUser} look="primary">Add a user<//>`}>
      <${List} route="users" noun="users" columns=${columns} />
    <//>`;
}

export function User({ names: [name] }) {
  const answer = usePoll(routeOf.user({ name }));
  const actions = answer.data && html`
    <${Opens} form=${EditUser} user=${answer.data}>Edit<//>
    <${Opens} form=${DeleteUser} user=${answer.data} look="danger">Delete<//>`;
  return html`
    <${Page} title=${name} kind="User" actions=${actions}>
      ${loaded(answer, (user) => html`
        <${Panel} title="Details">${facts([['Tags', tagsOf(user)], ['Password', user.password_hash ? 'set' : 'none']])}<//>
        <${Permissions} of="user" name=${name} />`)}
    <//>`;
}
