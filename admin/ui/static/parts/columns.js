// Columns that several tables share.
import { diagnose } from '../lib/diagnosis.js';
import { UNKNOWN, count, duration, rate, rateOf } from '../lib/format.js';
import { html } from '../lib/view.js';
import { vhostColumn } from './list.js';
import { linkTo, muted, nameOf, status, tags } from './text.js';

// Zeros recede, so that the eye finds the rows where something happens.
const figure = (value, format) => (value ? format(value) : muted(format(value)));

export const countColumn = (title, field, minor, format = count) =>
  ({ title, sort: field, numeric: true, minor, cell: (row) => figure(row[field], format) });

export const rateColumn = (title, stat) =>
  ({ title, sort: `message_stats.${stat}_details.rate`, numeric: true, minor: true, cell: (row) => figure(rateOf(row, stat), rate) });

export const nameColumn = (title, field, minor) =>
  ({ title, sort: field, minor, cell: (row) => (row[field] ? nameOf(row[field]) : muted(UNKNOWN)) });

export const linkColumn = (kind) => ({ title: 'Name', sort: 'name', cell: (row) => linkTo(kind, row) });

function queueState(queue) {
  const { tone, label, summary } = diagnose(queue);
  return status(tone, label, summary);
}

function queueLeader({ leader, members = [], online = [] }) {
  const degraded = online.length < members.length;
  return html`${leader ? nameOf(leader) : muted(UNKNOWN)} ${degraded && status('warn', `${online.length} of ${members.length}`, 'Replicas online')}`;
}

const queueName = (queue) => html`${linkTo('queue', queue)} ${tags([queue.exclusive && 'exclusive', queue.auto_delete && 'auto-delete'])}`;

export const queueColumns = (vhost) => [
  { title: 'Name', sort: 'name', cell: queueName },
  !vhost && vhostColumn,
  { title: 'State', cell: queueState },
  { title: 'Leader', sort: 'leader', cell: queueLeader },
  nameColumn('Policy', 'policy', true),
  countColumn('Ready', 'messages_ready'),
  countColumn('Unacked', 'messages_unacknowledged', true),
  countColumn('Oldest', 'oldest_message_age_ms', true, duration),
  countColumn('Consumers', 'consumers', true),
  rateColumn('Publish', 'publish'),
  rateColumn('Deliver', 'deliver_get'),
  rateColumn('Ack', 'ack'),
];

export const clientState = ({ state }) => status(state === 'running' ? 'good' : 'warn', state);

export const channelModes = (channel) =>
  tags([channel.confirm && 'confirms', channel.transactional && 'transactional', channel.client_flow_blocked && 'paused']);

export const channelColumns = [
  linkColumn('channel'),
  vhostColumn,
  nameColumn('User', 'user', true),
  nameColumn('Node', 'node', true),
  { title: 'Mode', minor: true, cell: channelModes },
  countColumn('Consumers', 'consumer_count', true),
  countColumn('Prefetch', 'prefetch_count', true),
  countColumn('Unacked', 'messages_unacknowledged'),
  countColumn('Unconfirmed', 'messages_unconfirmed', true),
  rateColumn('Publish', 'publish'),
  rateColumn('Deliver', 'deliver_get'),
  rateColumn('Ack', 'ack'),
];
