// The list of connections, and one connection.
import { CloseConnection } from '../forms/connection.js';
import { path } from '../lib/api.js';
import { bytes, count, dateTime } from '../lib/format.js';
import { usePoll } from '../lib/poll.js';
import { routeOf } from '../lib/router.js';
import { may, session } from '../lib/session.js';
import { html } from '../lib/view.js';
import { channelColumns, clientState, countColumn, linkColumn, nameColumn } from '../parts/columns.js';
import { Opens } from '../parts/dialog.js';
import { InnerList, List, vhostColumn } from '../parts/list.js';
import { Page, Panel, facts, loaded } from '../parts/page.js';
import { nameOf, pairs, tags } from '../parts/text.js';

const byteRate = (connection, field) => `${bytes(connection[`${field}_details`]?.rate)}/s`;

const byteRateColumn = (title, field) =>
  ({ title, sort: `${field}_details.rate`, numeric: true, minor: true, cell: (connection) => byteRate(connection, field) });

export function Connections({ vhost }) {
  const columns = [
    linkColumn('connection'),
    nameColumn('Client’s name', 'user_provided_name'),
    !vhost && vhostColumn,
    nameColumn('User', 'user', true),
    nameColumn('Node', 'node', true),
    { title: 'State', sort: 'state', cell: (connection) => html`${clientState(connection)} ${tags([connection.ssl && 'TLS'])}` },
    countColumn('Channels', 'channels', true),
    byteRateColumn('From client', 'recv_oct'),
    byteRateColumn('To client', 'send_oct'),
    countColumn('Connected', 'connected_at', true, dateTime),
  ];
  return html`
    <${Page} title="Connections">
      <${List} route=${vhost ? path`vhosts/${vhost}/connections` : 'connections'} noun="connections" filterLabel="Filter by address" columns=${columns} />
    <//>`;
}

const details = (connection) => facts([
  ['State', clientState(connection)],
  connection.user_provided_name && ['Client’s name', nameOf(connection.user_provided_name)],
  ['Node', nameOf(connection.node)],
  ['Vhost', nameOf(connection.vhost)],
  ['User', nameOf(connection.user)],
  ['Protocol', tags([connection.protocol, connection.auth_mechanism, connection.ssl ? 'TLS' : 'no TLS'])],
  ['Connected', dateTime(connection.connected_at)],
  ['Heartbeat', connection.timeout ? `${connection.timeout} s` : 'off'],
  ['Limits', `${count(connection.channel_max)} channels, frames of ${bytes(connection.frame_max)}`],
  ['From client', `${bytes(connection.recv_oct)}, now ${byteRate(connection, 'recv_oct')}`],
  ['To client', `${bytes(connection.send_oct)}, now ${byteRate(connection, 'send_oct')}`],
]);

export function Connection({ names: [name] }) {
  const route = routeOf.connection({ name });
  const answer = usePoll(route);
  const closable = answer.data && (may('administrator') || answer.data.user === session.get()?.name);
  const close = closable && html`<${Opens} form=${CloseConnection} connection=${answer.data} look="danger">Close<//>`;
  return html`
    <${Page} title=${name} kind="Connection" actions=${close}>
      ${loaded(answer, (connection) => html`
        <div class="columns">
          <${Panel} title="Details">${details(connection)}<//>
          <${Panel} title="Client properties"><div class="inset">${pairs(connection.client_properties)}</div><//>
        </div>
        <${Panel} title="Channels"><${InnerList} route="${route}/channels" columns=${channelColumns} empty="No channels." /><//>`)}
    <//>`;
}
