// Consumers, each with its limits and the one that holds it back.
import { describeHold } from '../lib/diagnosis.js';
import { bytes, count } from '../lib/format.js';
import { html } from '../lib/view.js';
import { countColumn } from './columns.js';
import { Panel } from './page.js';
import { LongTable } from './table.js';
import { linkTo, muted, nameOf, status, tags } from './text.js';

function hold({ held_by: heldBy }) {
  if (!heldBy) return status('good', 'Has room');
  const { label, waitsFor } = describeHold(heldBy);
  return status(heldBy === 'x-single-active-consumer' ? 'plain' : 'warn', label, `It waits for ${waitsFor}.`);
}

function limits(consumer) {
  return tags([
    !consumer.ack_required && 'no acks',
    consumer.prefetch_count > 0 && `prefetch ${count(consumer.prefetch_count)}`,
    consumer.prefetch_auto && 'automatic prefetch',
    consumer.prefetch_size > 0 && `prefetch ${bytes(consumer.prefetch_size)}`,
    consumer.channel_prefetch_count > 0 && `channel ${count(consumer.channel_prefetch_count)}`,
    consumer.window != null && `window ${count(consumer.window)}`,
  ]) || muted('none');
}

const node = (consumer) =>
  html`${nameOf(consumer.channel_details.node)} ${tags([consumer.local && 'local', consumer.boosted && 'boosted'])}`;

const priority = ({ priority: stated, effective_priority: effective }) =>
  html`${effective !== stated && muted(`${count(stated)} → `)}${count(effective)}`;

const tag = (consumer) =>
  html`${nameOf(consumer.consumer_tag)} ${tags([consumer.exclusive && 'exclusive', consumer.activity_status === 'single_active' && 'active'])}`;

/** `of` is 'queue' or 'channel': the page that shows them. */
export function Consumers({ consumers = [], of }) {
  const columns = [
    { title: 'Tag', cell: tag },
    { title: 'Held back by', cell: hold },
    of === 'queue'
      ? { title: 'Channel', minor: true, cell: (consumer) => linkTo('channel', consumer.channel_details) }
      : { title: 'Queue', cell: (consumer) => linkTo('queue', consumer.queue) },
    { title: 'Node', cell: node },
    { title: 'Limits', cell: limits },
    countColumn('Unacked', 'messages_unacknowledged'),
    countColumn('Unacked size', 'message_bytes_unacknowledged', true, bytes),
    { title: 'Priority', numeric: true, minor: true, cell: priority },
  ];
  const keyOf = (consumer) => JSON.stringify([consumer.channel_details.name, consumer.consumer_tag]);
  return html`<${Panel} title="Consumers"><${LongTable} columns=${columns} rows=${consumers} keyOf=${keyOf} empty="No consumers." /><//>`;
}
