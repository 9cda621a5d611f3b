// The list of channels, and one channel.
import { path } from '../lib/api.js';
import { count, rate, rateOf } from '../lib/format.js';
import { usePoll } from '../lib/poll.js';
import { routeOf } from '../lib/router.js';
import { html } from '../lib/view.js';
import { channelColumns, channelModes, clientState } from '../parts/columns.js';
import { Consumers } from '../parts/consumers.js';
import { List } from '../parts/list.js';
import { Page, Panel, facts, figures, loaded } from '../parts/page.js';
import { linkTo, nameOf } from '../parts/text.js';

const STATS = [
  ['Publish', 'publish'], ['Confirm', 'confirm'], ['Unroutable', 'drop_unroutable'],
  ['Deliver', 'deliver_get'], ['Redeliver', 'redeliver'], ['Ack', 'ack'],
];

export const Channels = ({ vhost }) => html`
  <${Page} title="Channels">
    <${List} route=${vhost ? path`vhosts/${vhost}/channels` : 'channels'} noun="channels" filterLabel="Filter by address" columns=${channelColumns} />
  <//>`;

const limit = (n) => (n ? count(n) : 'no limit');

export const Channel = ({ names: [name] }) => html`
  <${Page} title=${name} kind="Channel">
    ${loaded(usePoll(routeOf.channel({ name })), (channel) => html`
      ${figures([
        ['Unacked', count(channel.messages_unacknowledged)],
        ['Unconfirmed', count(channel.messages_unconfirmed)],
        ...STATS.map(([label, stat]) => [label, rate(rateOf(channel, stat)), `${count(channel.message_stats?.[stat])} in all`]),
      ])}
      <${Panel} title="Details">${facts([
        ['State', html`${clientState(channel)} ${channelModes(channel)}`],
        ['Connection', linkTo('connection', channel.connection_details)],
        ['Node', nameOf(channel.node)],
        ['Vhost', nameOf(channel.vhost)],
        ['User', nameOf(channel.user)],
        ['Prefetch for each consumer', limit(channel.prefetch_count)],
        ['Prefetch for the channel', limit(channel.global_prefetch_count)],
      ])}<//>
      <${Consumers} consumers=${channel.consumer_details} of="channel" />`)}
  <//>`;
