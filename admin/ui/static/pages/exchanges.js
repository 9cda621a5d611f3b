// The list of exchanges, and one exchange.
import { DeclareExchange, DeleteExchange } from '../forms/exchange.js';
import { Publish } from '../forms/messages.js';
import { listIn } from '../lib/api.js';
import { UNKNOWN } from '../lib/format.js';
import { usePoll } from '../lib/poll.js';
import { routeOf } from '../lib/router.js';
import { html } from '../lib/view.js';
import { Bindings } from '../parts/bindings.js';
import { linkColumn, nameColumn } from '../parts/columns.js';
import { Opens } from '../parts/dialog.js';
import { List, vhostColumn } from '../parts/list.js';
import { Page, Panel, facts, loaded } from '../parts/page.js';
import { flagsOf, nameOf, pairs, tags } from '../parts/text.js';

export function Exchanges({ vhost }) {
  const columns = [
    linkColumn('exchange'),
    !vhost && vhostColumn,
    nameColumn('Type', 'type'),
    { title: 'Declared as', minor: true, cell: (exchange) => tags(flagsOf(exchange)) },
    { title: 'Arguments', minor: true, cell: (exchange) => pairs(exchange.arguments) },
    nameColumn('Policy', 'policy', true),
  ];
  return html`
    <${Page} title="Exchanges" actions=${html`<${Opens} form=${DeclareExchange} look="primary">Declare an exchange<//>`}>
      <${List} route=${listIn('exchanges', vhost)} noun="exchanges" columns=${columns} />
    <//>`;
}

const actions = (exchange) => html`
  ${!exchange.internal && html`<${Opens} form=${Publish} exchange=${exchange}>Publish<//>`}
  ${exchange.name && !exchange.name.startsWith('amq.') && html`<${Opens} form=${DeleteExchange} exchange=${exchange} look="danger">Delete<//>`}`;

export function Exchange({ names: [vhost, name] }) {
  const route = routeOf.exchange({ vhost, name });
  const answer = usePoll(route);
  return html`
    <${Page} title=${name} kind=${html`Exchange in ${nameOf(vhost)}`} actions=${answer.data && actions(answer.data)}>
      ${loaded(answer, (exchange) => html`
        <${Panel} title="Details">${facts([
          ['Declared as', tags([exchange.type, ...flagsOf(exchange)])],
          ['Arguments', pairs(exchange.arguments)],
          ['Policy', nameOf(exchange.policy || UNKNOWN)],
        ])}<//>
        ${exchange.name ? html`
          <${Bindings} title="Bindings from this exchange" route="${route}/bindings/source" fixed=${{ vhost, source: name }} />
          <${Bindings} title="Bindings to this exchange" route="${route}/bindings/destination"
            fixed=${{ vhost, destination: name, destination_type: 'exchange' }} />`
        : html`<p class="notice plain">The default exchange routes a message to the queue that its routing key names. It takes no other binding.</p>`}`)}
    <//>`;
}
