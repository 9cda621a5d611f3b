// A card for each node.
import { bytes, count, duration, visible } from '../lib/format.js';
import { html } from '../lib/view.js';
import { muted, nameOf, status } from './text.js';

const TONES = { running: 'good', down: 'bad' };

function gauge(label, share, alarm, text, title) {
  const tone = alarm ? 'bad' : share > 0.8 ? 'warn' : 'good';
  return html`
    <div class="gauge ${tone}" title=${title}>
      <span>${label} ${alarm && status('bad', 'alarm')}</span>${muted(text)}
      <div aria-hidden="true"><i style=${{ width: `${Math.min(100, (share || 0) * 100)}%` }}></i></div>
    </div>`;
}

function usage(node) {
  // The disk's bar is full where the alarm starts, as the memory's is.
  const room = Math.max(0, node.disk_free - node.disk_free_limit);
  return html`
    ${gauge('Memory', node.memory_used / node.memory_limit, node.alarms.includes('memory'), `${bytes(node.memory_used)} of ${bytes(node.memory_limit)}`)}
    ${gauge('Disk', node.disk_used / (node.disk_used + room), node.alarms.includes('disk'), `${bytes(node.disk_used)} used, ${bytes(node.disk_free)} free`,
      `The alarm starts below ${bytes(node.disk_free_limit)} free.`)}`;
}

function placement(node, groups) {
  const queues = groups.filter((group) => group.leader === node.name).reduce((sum, group) => sum + group.queues, 0);
  const lag = Math.max(0, ...groups.flatMap((group) => group.replicas).filter((r) => r.node === node.name).map((r) => r.lag));
  return html`
    <dl class="placement">
      <div><dt>Queues led</dt><dd>${count(queues)}</dd></div>
      <div><dt>Groups led</dt><dd>${count(node.leads)} ${muted(`of ${count(node.replicas)}`)}</dd></div>
      <div title="Log entries by which its slowest replica trails the leader"><dt>Largest lag</dt><dd>${count(lag)}</dd></div>
    </dl>`;
}

/** `footer`, if given, returns more to show for a node. */
export function NodeCards({ cluster, footer }) {
  return html`
    <div class="nodes">${cluster.nodes.map((node) => html`
      <section class="panel node" key=${node.id} aria-label="Node ${visible(node.name)}">
        <header>
          <h2>${nameOf(node.name)}</h2>
          ${node.zone && muted(nameOf(node.zone))}
          ${node.state !== 'down' && muted(`up ${duration(node.uptime_seconds * 1000)}`)}
          <div class="actions">${status(TONES[node.state] ?? 'warn', node.state)}</div>
        </header>
        ${node.state === 'down' ? html`<p class="empty">It does not answer, so its figures are not known.</p>` : [usage(node), placement(node, cluster.groups)]}
        ${footer?.(node)}
      </section>`)}
    </div>`;
}
