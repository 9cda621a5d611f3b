// The permissions of one user, or in one vhost.
import { ClearPermission, SetPermission } from '../forms/permission.js';
import { routeOf } from '../lib/router.js';
import { html } from '../lib/view.js';
import { Opens } from './dialog.js';
import { InnerList } from './list.js';
import { Panel } from './page.js';
import { buttonsColumn } from './table.js';
import { linkTo, muted, nameOf } from './text.js';

const keyOf = (p) => JSON.stringify([p.vhost, p.user, p.exchange]);

const patternColumn = (title, field) => ({ title, cell: (p) => (p[field] ? html`<code>${nameOf(p[field])}</code>` : muted('nothing')) });

/** `of` is 'user' or 'vhost'. */
function PermissionPanel({ of, name, topic }) {
  const other = of === 'user' ? 'vhost' : 'user';
  const columns = [
    { title: of === 'user' ? 'Vhost' : 'User', cell: (p) => linkTo(other, { name: p[other] }) },
    topic ? { title: 'Exchange', cell: (p) => nameOf(p.exchange) } : patternColumn('Configure', 'configure'),
    patternColumn('Write', 'write'),
    patternColumn('Read', 'read'),
    buttonsColumn((p) => html`
      <${Opens} form=${SetPermission} permission=${p} topic=${topic} look="small">Edit<//>
      <${Opens} form=${ClearPermission} permission=${p} topic=${topic} look="small">Clear<//>`),
  ];
  const title = topic ? 'Topic permissions' : 'Permissions';
  const add = html`<${Opens} form=${SetPermission} permission=${{ [of]: name }} topic=${topic} look="small">Set ${title.toLowerCase()}<//>`;
  return html`
    <${Panel} title=${title} actions=${add}>
      <${InnerList} route="${routeOf[of]({ name })}/${topic ? 'topic-' : ''}permissions" columns=${columns} keyOf=${keyOf}
        empty=${topic ? 'None, so routing keys are not restricted.' : 'None. A user needs permissions in a vhost to connect to it.'} />
    <//>`;
}

export const Permissions = (owner) => html`<${PermissionPanel} ...${owner} /><${PermissionPanel} ...${owner} topic />`;
