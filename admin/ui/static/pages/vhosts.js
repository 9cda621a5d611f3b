// The list of vhosts, and one vhost. Definitions are exported and imported from here.
import { ExportDefinitions, ImportDefinitions } from '../forms/definitions.js';
import { DeleteVhost, EditVhost } from '../forms/vhost.js';
import { UNKNOWN, count, rate, rateOf } from '../lib/format.js';
import { usePoll } from '../lib/poll.js';
import { routeOf } from '../lib/router.js';
import { may } from '../lib/session.js';
import { html } from '../lib/view.js';
import { countColumn, linkColumn, nameColumn, rateColumn } from '../parts/columns.js';
import { Opens } from '../parts/dialog.js';
import { List } from '../parts/list.js';
import { Page, Panel, facts, figures, loaded } from '../parts/page.js';
import { Permissions } from '../parts/permissions.js';
import { nameOf, tags } from '../parts/text.js';

const COLUMNS = [
  linkColumn('vhost'),
  nameColumn('Description', 'description', true),
  countColumn('Ready', 'messages_ready'),
  countColumn('Unacked', 'messages_unacknowledged'),
  rateColumn('Publish', 'publish'),
  rateColumn('Deliver', 'deliver_get'),
];

const definitions = (vhost) => html`
  <${Opens} form=${ExportDefinitions} vhost=${vhost}>Export definitions<//>
  <${Opens} form=${ImportDefinitions} vhost=${vhost}>Import definitions<//>`;

export const Vhosts = () => html`
  <${Page} title="Vhosts" actions=${may('administrator') && html`${definitions('')}<${Opens} form=${EditVhost} look="primary">Add a vhost<//>`}>
    <${List} route="vhosts" noun="vhosts" columns=${COLUMNS} />
  <//>`;

export function Vhost({ names: [name] }) {
  const answer = usePoll(routeOf.vhost({ name }));
  const actions = answer.data && may('administrator') && html`
    ${definitions(name)}
    <${Opens} form=${EditVhost} vhost=${answer.data}>Edit<//>
    <${Opens} form=${DeleteVhost} vhost=${answer.data} look="danger">Delete<//>`;
  return html`
    <${Page} title=${name} kind="Vhost" actions=${actions}>
      ${loaded(answer, (vhost) => html`
        ${figures([
          ['Ready', count(vhost.messages_ready)],
          ['Unacked', count(vhost.messages_unacknowledged)],
          ['Publish', rate(rateOf(vhost, 'publish'))],
          ['Deliver', rate(rateOf(vhost, 'deliver_get'))],
        ])}
        <${Panel} title="Details">${facts([
          ['Description', nameOf(vhost.description || UNKNOWN)],
          ['Tags', vhost.tags?.length ? tags(vhost.tags.map(nameOf)) : UNKNOWN],
          ['Default queue type', vhost.default_queue_type],
        ])}<//>
        ${may('administrator') && html`<${Permissions} of="vhost" name=${name} />`}`)}
    <//>`;
}
