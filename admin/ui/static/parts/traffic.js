// The charts of depth and rates, for the cluster or for one queue.
import { withQuery } from '../lib/api.js';
import { count, rate, rateOf } from '../lib/format.js';
import { usePoll } from '../lib/poll.js';
import { levels, rates } from '../lib/samples.js';
import { savedStore, useStore } from '../lib/store.js';
import { html } from '../lib/view.js';
import { Chart } from './chart.js';
import { Panel } from './page.js';
import { StoreSelect } from './select.js';

const historySeconds = savedStore(localStorage, 'history', 600);

const SPANS = [[60, 'Last minute'], [300, 'Last 5 minutes'], [600, 'Last 10 minutes']];
const DEPTHS = [['messages_ready', 'Ready', 'blue'], ['messages_unacknowledged', 'Unacked', 'amber']];
// Acks mostly lie on top of deliveries, so their line is dashed.
const RATES = [['publish', 'Publish', 'blue'], ['deliver_get', 'Deliver', 'green'], ['ack', 'Ack', 'violet', [3, 4]], ['redeliver', 'Redeliver', 'amber']];

/** usePoll, with the samples that the charts need. */
export function usePollWithHistory(route) {
  const seconds = useStore(historySeconds);
  return usePoll(withQuery(route, { lengths_age: seconds, msg_rates_age: seconds }));
}

/** `counts` holds the message counts, and `source` the message_stats. */
export function Traffic({ counts, source }) {
  const depths = DEPTHS.map(([field, label, colour]) =>
    ({ label, colour, now: counts[field], history: levels(counts[`${field}_details`]) }));
  const flows = RATES.map(([stat, label, colour, dash]) =>
    ({ label, colour, dash, now: rateOf(source, stat), history: rates(source.message_stats?.[`${stat}_details`]) }));
  return html`
    <div class="columns">
      <${Panel} title="Queued messages"><${Chart} label="Queued messages over time" series=${depths} format=${count} /><//>
      <${Panel} title="Message rates" actions=${html`<${StoreSelect} label="History" store=${historySeconds} choices=${SPANS} />`}>
        <${Chart} label="Message rates over time" series=${flows} format=${rate} />
      <//>
    </div>`;
}
