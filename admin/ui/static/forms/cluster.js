// Draining and removing nodes, and rebalancing.
import { change, path } from '../lib/api.js';
import { html } from '../lib/view.js';
import { Dialog } from '../parts/dialog.js';
import { nameOf } from '../parts/text.js';
import { Remove } from './remove.js';

function post(route, done) {
  return async () => {
    await change('POST', route);
    return done;
  };
}

export const Drain = ({ node }) => html`
  <${Dialog} title=${html`Drain ${nameOf(node.name)}?`} submit="Drain" destroys action=${post(path`cluster/nodes/${node.name}/drain`, 'Draining.')}>
    <p>The node gives up its leaders and stops serving clients, until it is undrained. It keeps its replicas.</p>
  <//>`;

export const Undrain = ({ node }) => html`
  <${Dialog} title=${html`Undrain ${nameOf(node.name)}?`} submit="Undrain" action=${post(path`cluster/nodes/${node.name}/undrain`, 'Undrained.')}>
    <p>The node serves clients and leads queues again.</p>
  <//>`;

export const RemoveNode = ({ node }) => html`
  <${Remove} title=${html`Remove ${nameOf(node.name)}?`} submit="Remove" route=${path`cluster/nodes/${node.name}`} done="The node is being removed.">
    <p>Its replicas move to the other nodes, and then it leaves the cluster for good.</p>
  <//>`;

export const Rebalance = () => html`
  <${Dialog} title="Rebalance the cluster?" submit="Rebalance" action=${post('cluster/rebalance', 'Rebalancing.')}>
    <p>Leaders and replicas are spread evenly over the nodes. A replica that moves is copied in the background.</p>
  <//>`;
