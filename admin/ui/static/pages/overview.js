// The first page: totals, traffic, nodes, and the queues with the most messages.
import { listIn, withQuery } from '../lib/api.js';
import { count, percent, rateOf } from '../lib/format.js';
import { usePoll } from '../lib/poll.js';
import { html } from '../lib/view.js';
import { queueColumns } from '../parts/columns.js';
import { NodeCards } from '../parts/nodes.js';
import { Page, Panel, figures, loaded } from '../parts/page.js';
import { Table } from '../parts/table.js';
import { nameOf } from '../parts/text.js';
import { Traffic, usePollWithHistory } from '../parts/traffic.js';

function totals(overview) {
  const { queue_totals: messages, object_totals: objects } = overview;
  const linked = (section) => html`<a href="#/${section}">${count(objects[section])}</a>`;
  const local = rateOf(overview, 'deliver_local');
  const delivered = local + rateOf(overview, 'deliver_remote');
  return figures([
    ['Ready', count(messages.messages_ready)],
    ['Unacked', count(messages.messages_unacknowledged)],
    ['Local deliveries', percent(delivered ? local / delivered : null)],
    ['Queues', linked('queues')],
    ['Consumers', count(objects.consumers)],
    ['Connections', linked('connections')],
    ['Channels', linked('channels')],
    ['Exchanges', linked('exchanges')],
  ]);
}

function DeepestQueues({ vhost }) {
  const answer = usePoll(withQuery(listIn('queues', vhost), { sort: 'messages', sort_reverse: true, page: 1, page_size: 6 }));
  return html`
    <${Panel} title=${html`Deepest queues${vhost && html` in ${nameOf(vhost)}`}`} actions=${html`<a href="#/queues?sort=messages_ready&reverse=true">All queues</a>`}>
      ${loaded(answer, ({ items }) => html`<${Table} columns=${queueColumns(vhost)} rows=${items} empty="No queues." />`)}
    <//>`;
}

export function Overview({ vhost, cluster }) {
  return html`
    <${Page} title="Overview" kind=${vhost && 'Totals and charts are for all vhosts'}>
      ${loaded(usePollWithHistory('overview'), (overview) => html`
        ${totals(overview)}
        <${Traffic} counts=${overview.queue_totals} source=${overview} />`)}
      ${cluster.data && html`<${NodeCards} cluster=${cluster.data} />`}
      <${DeepestQueues} vhost=${vhost} />
    <//>`;
}
