// One queue: whether it drains, where it is, who consumes from it, and what is in it.
import { MoveQueueLeader } from '../forms/leader.js';
import { Publish } from '../forms/messages.js';
import { DeleteQueue, PurgeQueue } from '../forms/queue.js';
import { withQuery } from '../lib/api.js';
import { diagnose } from '../lib/diagnosis.js';
import { UNKNOWN, bytes, count, duration, percent } from '../lib/format.js';
import { routeOf } from '../lib/router.js';
import { may } from '../lib/session.js';
import { html } from '../lib/view.js';
import { Bindings } from '../parts/bindings.js';
import { Browser } from '../parts/browser.js';
import { Consumers } from '../parts/consumers.js';
import { Opens } from '../parts/dialog.js';
import { Page, Panel, facts, figures, loaded } from '../parts/page.js';
import { flagsOf, muted, nameOf, pairs, status, tags } from '../parts/text.js';
import { Traffic, usePollWithHistory } from '../parts/traffic.js';

const actions = (queue) => html`
  <${Opens} form=${Publish} queue=${queue}>Publish<//>
  ${may('administrator') && queue.members.length > 1 && html`<${Opens} form=${MoveQueueLeader} queue=${queue}>Move leader<//>`}
  ${!queue.exclusive && html`
    <${Opens} form=${PurgeQueue} queue=${queue} look="danger">Purge<//>
    <${Opens} form=${DeleteQueue} queue=${queue} look="danger">Delete<//>`}`;

function diagnosis(queue) {
  const { tone, label, summary, reasons } = diagnose(queue);
  return html`
    <div class="notice diagnosis ${tone}">
      <b>${label}.</b> ${summary}
      ${reasons.length > 0 && html`<ul>${reasons.map((reason) => html`<li>${reason}</li>`)}</ul>`}
    </div>`;
}

const headline = (queue) => figures([
  ['Ready', count(queue.messages_ready), bytes(queue.message_bytes_ready)],
  ['Unacked', count(queue.messages_unacknowledged), bytes(queue.message_bytes_unacknowledged)],
  ['Oldest message', duration(queue.oldest_message_age_ms), 'of those ready'],
  ['Consumers', count(queue.consumers), `${count(queue.consumers_eligible)} eligible`],
  ['Local deliveries', percent(queue.local_share), 'on the leader’s node'],
  ['Leader', nameOf(queue.leader || UNKNOWN), queue.exclusive ? 'not replicated' : `${queue.online.length} of ${queue.members.length} replicas online`],
]);

function replica(queue, node) {
  const [tone, role] = node === queue.leader ? ['good', 'leader'] : queue.online.includes(node) ? ['plain', 'follower'] : ['bad', 'offline'];
  return status(tone, html`${nameOf(node)} ${muted(role)}`);
}

const details = (queue) => facts([
  ['Declared as', tags([queue.type, ...flagsOf(queue)])],
  !queue.exclusive && [`Group ${queue.group}`, html`<span class="actions">${queue.members.map((node) => replica(queue, node))}</span>`],
  ['Arguments', pairs(queue.arguments)],
  ['Policy', queue.policy
    ? html`<a href="#/${withQuery('policies', { name: queue.policy })}">${nameOf(queue.policy)}</a>${pairs(queue.effective_policy_definition)}`
    : muted(UNKNOWN)],
  ['In force', pairs(queue.settings)],
  ['Dead letters', `${count(queue.message_stats?.dead_letter)} under this leader, ${count(queue.dead_letters_pending)} on their way, ${count(queue.dead_letters_held)} held`],
]);

export function Queue({ names: [vhost, name] }) {
  const route = routeOf.queue({ vhost, name });
  const answer = usePollWithHistory(route);
  return html`
    <${Page} title=${name} kind=${html`Queue in ${nameOf(vhost)}`} actions=${answer.data && actions(answer.data)}>
      ${loaded(answer, (queue) => html`
        ${diagnosis(queue)}
        ${headline(queue)}
        <${Traffic} counts=${queue} source=${queue} />
        ${queue.state !== 'down' && html`<${Consumers} consumers=${queue.consumer_details} of="queue" />`}
        <div class="columns">
          <${Bindings} title="Bindings" route="${route}/bindings" fixed=${{ vhost, destination: name, destination_type: 'queue' }} />
          <${Panel} title="Details">${details(queue)}<//>
        </div>
        ${!queue.exclusive && html`<${Browser} queue=${queue} />`}`)}
    <//>`;
}
