// The bindings from an exchange, or to a queue or exchange.
import { Bind, Unbind } from '../forms/binding.js';
import { html } from '../lib/view.js';
import { Opens } from './dialog.js';
import { InnerList } from './list.js';
import { Panel } from './page.js';
import { buttonsColumn } from './table.js';
import { linkTo, muted, nameOf, pairs } from './text.js';

const keyOf = (b) => JSON.stringify([b.source, b.destination_type, b.destination, b.properties_key]);

const sourceColumn = { title: 'From exchange', cell: (b) => linkTo('exchange', { vhost: b.vhost, name: b.source }) };

const destinationColumn = {
  title: 'To',
  cell: (b) => html`${muted(b.destination_type)} ${linkTo(b.destination_type, { vhost: b.vhost, name: b.destination })}`,
};

/** `fixed` is the end that the page is about: { vhost, source } or { vhost, destination, destination_type }. */
export function Bindings({ title, route, fixed }) {
  const columns = [
    fixed.source ? destinationColumn : sourceColumn,
    { title: 'Routing key', cell: (b) => nameOf(b.routing_key) },
    { title: 'Arguments', cell: (b) => pairs(b.arguments) },
    buttonsColumn((b) => b.source && html`<${Opens} form=${Unbind} binding=${b} look="small">Unbind<//>`),
  ];
  return html`
    <${Panel} title=${title} actions=${html`<${Opens} form=${Bind} fixed=${fixed} look="small">Add binding<//>`}>
      <${InnerList} route=${route} columns=${columns} keyOf=${keyOf} empty="No bindings." />
    <//>`;
}
