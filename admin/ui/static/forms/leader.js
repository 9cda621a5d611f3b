// Moving the leader of a group, from the cluster's page or from that of one of its queues.
import { change, path } from '../lib/api.js';
import { count, plural, visible } from '../lib/format.js';
import { usePoll } from '../lib/poll.js';
import { routeOf } from '../lib/router.js';
import { html } from '../lib/view.js';
import { Dialog } from '../parts/dialog.js';
import { Choice } from '../parts/fields.js';
import { loaded } from '../parts/page.js';
import { nameOf, tags } from '../parts/text.js';

const NAMES_SHOWN = 20;

function MoveLeader({ route, leader, candidates, children }) {
  async function action(form) {
    await change('PUT', route, { node: form.get('node') });
    return `The leader is moving to ${visible(form.get('node'))}.`;
  }
  return html`
    <${Dialog} title="Move the leader" submit="Move" action=${action}>
      <${Choice} label=${leader ? html`From ${nameOf(leader)} to` : 'To'} name="node" required
        choices=${candidates.filter((node) => node !== leader)} hint="Clients notice only a short pause." />
      ${children}
    <//>`;
}

export function MoveQueueLeader({ queue }) {
  const route = `${routeOf.queue(queue)}/leader`;
  return html`
    <${MoveLeader} route=${route} leader=${queue.leader} candidates=${queue.online}>
      ${loaded(usePoll(route, { once: true }), ({ group, queues, queue_count: total }) => html`
        <p>The queues of group ${group} share a leader, so this moves ${plural(total, 'queue')}:</p>
        ${tags([...queues.slice(0, NAMES_SHOWN).map(({ name }) => nameOf(name)), total > NAMES_SHOWN && `and ${count(total - NAMES_SHOWN)} more`])}`)}
    <//>`;
}

export const MoveGroupLeader = ({ group }) => html`
  <${MoveLeader} route=${path`cluster/groups/${group.id}/leader`} leader=${group.leader}
    candidates=${group.replicas.filter((replica) => replica.online && replica.voter).map((replica) => replica.node)}>
    <p>${group.id === 0 ? 'This group holds the definitions, and no queue.' : `Group ${group.id} holds ${plural(group.queues, 'queue')}.`}</p>
  <//>`;
