// Says whether a queue is draining, and if it is not, why.
import { duration, plural, rate, rateOf } from './format.js';

/** For each held_by of the API: a label, and what the consumer waits for. */
const HOLDS = new Map([
  ['prefetch_count', ['Prefetch count', 'its own acks: it holds as many messages as its prefetch count allows']],
  ['prefetch_size', ['Prefetch size', 'its own acks: it holds as many bytes as its prefetch size allows']],
  ['channel_prefetch', ['Channel prefetch', 'acks on its channel, which is at its global prefetch limit']],
  ['x-window', ['Window', 'its client to open its window again']],
  ['channel.flow', ['Channel paused', 'its client to resume the channel']],
  ['socket', ['Slow reader', 'its client to read what was already sent']],
  ['x-single-active-consumer', ['Stand-by', 'the active consumer to leave']],
  ['x-consumer-max-unacked', ['Consumer unacked limit', 'its own acks: it is at the queue’s x-consumer-max-unacked']],
  ['x-max-unacked', ['Queue unacked limit', 'any consumer’s acks: the queue is at its x-max-unacked']],
]);

export function describeHold(heldBy) {
  const [label, waitsFor] = HOLDS.get(heldBy) ?? [heldBy, heldBy];
  return { label, waitsFor };
}

/** One sentence for each limit that holds consumers back, the commonest first. */
function holds(consumers = []) {
  return [...Map.groupBy(consumers.filter((c) => c.held_by), (c) => c.held_by)]
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([heldBy, held]) =>
      `${held.length === 1 ? '1 consumer' : `Each of ${plural(held.length, 'consumer')}`} waits for ${describeHold(heldBy).waitsFor}.`);
}

function withoutLeader({ members = [], online = [] }) {
  const cause = online.length * 2 > members.length
    ? 'Most of its replicas are online, so one should take over shortly.'
    : `It needs most of its replicas, and ${online.length} of ${members.length} can be reached.`;
  return ['bad', 'No leader', `No leader answers for this queue, so its counts are not known. ${cause}`];
}

function withBacklog(queue) {
  const waiting = `${plural(queue.messages_ready, 'message')} waiting`;
  const delivered = rateOf(queue, 'deliver_get') ?? 0;
  const growth = queue.messages_ready_details?.rate ?? 0;
  if (!delivered) {
    if (!queue.consumers) return ['warn', 'No consumers', `${waiting}, and nothing consumes from this queue.`];
    if (!queue.consumers_eligible) return ['warn', 'Consumers paused', `${waiting}, and every consumer is paused or on stand-by.`];
    return ['warn', 'Held back', `${waiting}, and none was delivered in the last few seconds.`];
  }
  // Under a second's work is what any busy queue holds.
  if (queue.messages_ready < delivered) return ['good', 'Flowing', 'Consumers keep up with what is published.'];
  if (growth > 0) return ['warn', 'Growing', `${waiting}. The backlog grows by ${rate(growth)}, while ${rate(delivered)} are delivered.`];
  if (growth === 0) return ['plain', 'Steady', `${waiting}. They arrive as fast as they leave, at ${rate(delivered)}.`];
  return ['good', 'Draining', `${waiting}. At this pace none will be left in ${duration((queue.messages_ready / -growth) * 1000)}.`];
}

function verdict(queue) {
  if (queue.state === 'down') return withoutLeader(queue);
  if (queue.dead_letters_held) {
    return ['warn', 'Dead letters held', `${plural(queue.dead_letters_held, 'dead letter')} cannot be forwarded for now. Check the dead-letter exchange and the queues bound to it.`];
  }
  if (queue.messages_ready) return withBacklog(queue);
  if (queue.messages_unacknowledged && !rateOf(queue, 'ack')) {
    return ['plain', 'Awaiting acks', `Consumers hold ${plural(queue.messages_unacknowledged, 'message')}, and acknowledged none in the last few seconds.`];
  }
  if (rateOf(queue, 'deliver_get')) return ['good', 'Flowing', 'Consumers keep up with what is published.'];
  return ['plain', 'Idle', 'No message is waiting.'];
}

/** Takes a queue from a list, or with its consumer_details, which add the reasons. */
export function diagnose(queue) {
  const [tone, label, summary] = verdict(queue);
  return { tone, label, summary, reasons: queue.messages_ready && tone !== 'good' ? holds(queue.consumer_details) : [] };
}
