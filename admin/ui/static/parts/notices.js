// Warnings above every page: what is wrong with the cluster, and what the page cannot show.
import { clock, listOf, visible } from '../lib/format.js';
import { answers } from '../lib/poll.js';
import { useStore } from '../lib/store.js';
import { html } from '../lib/view.js';

const notice = (tone, headline, rest) => html`<p class="notice ${tone}" key=${headline}><b>${headline}</b> ${rest}</p>`;

const capitalised = (reason) => reason.replace(/^./, (first) => first.toUpperCase());

const names = (nodes) => listOf(nodes.map(visible));

export function Notices({ cluster }) {
  const all = [...useStore(answers).values()];
  const failed = all.filter((answer) => answer.error);
  const stale = failed.filter((answer) => answer.at).map((answer) => answer.at);
  const nodes = cluster?.nodes ?? [];
  const nodesWith = (test) => nodes.filter(test).map((node) => node.name);
  const down = nodesWith((node) => node.state === 'down');
  const missing = [...new Set([...down, ...all.flatMap((answer) => answer.missing ?? [])])].sort();
  return html`
    <div class="notices" role="status">
      ${failed.length > 0 && notice('bad', stale.length ? `Out of date since ${clock(Math.max(...stale))}.` : 'No answer.', capitalised(failed[0].error.message))}
      ${missing.length > 0 && notice('warn', `No answer from ${names(missing)}.`,
        `Counts, rates and lists leave out ${missing.length === 1 ? 'its' : 'their'} clients, and any queue that no other node has taken over.`)}
      ${[['memory', 'Memory'], ['disk', 'Disk']].map(([alarm, label]) => {
        const alarmed = nodesWith((node) => node.alarms?.includes(alarm));
        return alarmed.length > 0 && notice('bad', `${label} alarm on ${names(alarmed)}.`, 'Publishers are blocked until it clears. Consumers go on.');
      })}
    </div>`;
}
