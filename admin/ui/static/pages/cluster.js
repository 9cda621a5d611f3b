// The cluster: its nodes, where each group's leader and replicas are, and what is moving.
import { Drain, Rebalance, RemoveNode, Undrain } from '../forms/cluster.js';
import { MoveGroupLeader } from '../forms/leader.js';
import { UNKNOWN, bytes, count } from '../lib/format.js';
import { usePoll } from '../lib/poll.js';
import { may } from '../lib/session.js';
import { html } from '../lib/view.js';
import { countColumn, nameColumn } from '../parts/columns.js';
import { Opens } from '../parts/dialog.js';
import { NodeCards } from '../parts/nodes.js';
import { Page, Panel, facts, loaded } from '../parts/page.js';
import { Table, buttonsColumn } from '../parts/table.js';
import { muted, nameOf, status } from '../parts/text.js';

// A busy group's followers are always a few entries behind.
const NOTABLE_LAG = 100;

const groupName = (id) => (id === 0 ? 'Definitions' : `Group ${id}`);

function nodeFooter(node, listeners) {
  const drained = node.state === 'drained' || node.state === 'draining';
  return html`
    ${facts([
      ['version', node.version || UNKNOWN],
      ['cluster', node.addr || UNKNOWN],
      ...listeners.filter((l) => l.node === node.name).map((l) => [l.protocol, `${l.ip_address.includes(':') ? `[${l.ip_address}]` : l.ip_address}:${l.port}`]),
    ])}
    ${may('administrator') && html`
      <footer class="actions">
        <${Opens} form=${drained ? Undrain : Drain} node=${node} look="small">${drained ? 'Undrain' : 'Drain'}<//>
        <${Opens} form=${RemoveNode} node=${node} look="small danger">Remove<//>
      </footer>`}`;
}

function replicaOn(node, group) {
  const replica = group.replicas.find((r) => r.node === node.name);
  if (!replica) return muted(UNKNOWN);
  if (group.leader === node.name) return html`<span class="tag leader">leader</span>`;
  if (!replica.online) return status('bad', 'offline');
  if (!group.leader) return status('plain', 'online');
  if (!replica.voter) return status('warn', `catching up, ${count(replica.lag)} behind`);
  return status(replica.lag > NOTABLE_LAG ? 'warn' : 'plain', replica.lag ? `${count(replica.lag)} behind` : 'in step');
}

function Groups({ cluster }) {
  const columns = [
    { title: 'Group', cell: (group) => html`${groupName(group.id)} ${!group.leader && status('bad', 'no leader')}` },
    ...cluster.nodes.map((node) => ({ title: nameOf(node.name), cell: (group) => replicaOn(node, group) })),
    nameColumn('Home', 'home', true),
    countColumn('Queues', 'queues'),
    countColumn('Term', 'term', true),
    may('administrator') && buttonsColumn((group) =>
      group.replicas.length > 1 && html`<${Opens} form=${MoveGroupLeader} group=${group} look="small">Move leader<//>`),
  ];
  return html`
    <${Panel} title="Leaders and replicas" actions=${muted('A group’s queues share its leader. Lag is in log entries.')}>
      <${Table} columns=${columns} rows=${cluster.groups} keyOf=${(group) => group.id} empty="No groups yet." />
    <//>`;
}

const MOVE_COLUMNS = [
  { title: 'Work', cell: (move) => move.kind.replace('-', ' ') },
  { title: 'Group', cell: (move) => (move.kind === 'remove-node' ? muted(UNKNOWN) : groupName(move.group)) },
  nameColumn('Node', 'node'),
  {
    title: 'Copied',
    cell: (move) => move.bytes_total > 0 &&
      html`<progress aria-label="Copied" value=${move.bytes_done} max=${move.bytes_total} /> ${bytes(move.bytes_done)} of ${bytes(move.bytes_total)}`,
  },
  countColumn('Lag', 'lag'),
];

export function Cluster({ cluster }) {
  const listeners = usePoll('overview', { once: true }).data?.listeners ?? [];
  return html`
    <${Page} title="Cluster" actions=${may('administrator') && html`<${Opens} form=${Rebalance}>Rebalance<//>`}>
      ${loaded(cluster, (data) => html`
        <${NodeCards} cluster=${data} footer=${(node) => nodeFooter(node, listeners)} />
        ${data.moves.length > 0 && html`
          <${Panel} title="Under way">
            <${Table} columns=${MOVE_COLUMNS} rows=${data.moves} keyOf=${(move) => JSON.stringify([move.group, move.kind, move.node])} />
          <//>`}
        <${Groups} cluster=${data} />`)}
    <//>`;
}
