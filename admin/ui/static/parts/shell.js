// What surrounds every page: the header, the navigation and the warnings.
import { visible } from '../lib/format.js';
import { refreshSeconds, usePoll } from '../lib/poll.js';
import { address } from '../lib/router.js';
import { chosenVhost, logOut, may, session } from '../lib/session.js';
import { useStore } from '../lib/store.js';
import { themeChoice } from '../lib/theme.js';
import { html, useEffect } from '../lib/view.js';
import { DialogHost } from './dialog.js';
import { useNames } from './fields.js';
import { Notices } from './notices.js';
import { Page } from './page.js';
import { StoreSelect } from './select.js';
import { nameOf } from './text.js';

const INTERVALS = [[1, 'Refresh: 1 s'], [5, 'Refresh: 5 s'], [30, 'Refresh: 30 s'], [0, 'Refresh: paused']];
const THEMES = [['auto', 'Theme: system'], ['light', 'Theme: light'], ['dark', 'Theme: dark']];

function VhostFilter() {
  const chosen = useStore(chosenVhost);
  // A vhost that has gone stays in the menu while it is chosen, which explains the empty lists.
  const names = [...new Set([...useNames('vhosts'), chosen])].filter(Boolean);
  const choices = [['', 'All vhosts'], ...names.map((name) => [name, `Vhost: ${visible(name)}`])];
  return html`<${StoreSelect} label="Vhost" store=${chosenVhost} choices=${choices} />`;
}

function focusFilter(event) {
  const filter = document.querySelector('main [type=search]');
  if (event.key !== '/' || event.ctrlKey || event.metaKey || !filter || event.target.closest('input, select, textarea, dialog')) return;
  event.preventDefault();
  filter.select();
}

const NoPage = () => html`<${Page} title="No such page"><p class="empty">There is no page at this address, or your user may not see it.</p><//>`;

/** Each of sections is { id, title, tag, pages }, where pages[n] is the page for an address with n names. */
export function Shell({ sections }) {
  const { route, section, names } = useStore(address);
  const vhost = useStore(chosenVhost);
  const cluster = usePoll(may('monitoring') ? 'cluster' : null);
  const about = usePoll('overview', { once: true }).data;
  useEffect(() => {
    addEventListener('keydown', focusFilter);
    return () => removeEventListener('keydown', focusFilter);
  }, []);
  const allowed = sections.filter(({ tag }) => !tag || may(tag));
  const Content = allowed.find(({ id }) => id === section)?.pages[names.length] ?? NoPage;
  return html`
    <button type="button" class="skip" onClick=${() => document.querySelector('h1').focus()}>Skip to content</button>
    <header class="top">
      <div class="bar">
        <a class="brand" href="#/"><img src="icon.svg" alt="" width="22" height="22" />Roost</a>
        <span class="muted about">${about && html`${nameOf(about.cluster_name)} · through ${nameOf(about.node)} · ${about.product_version}`}</span>
        <div class="actions">
          <${VhostFilter} />
          <${StoreSelect} label="Refresh" store=${refreshSeconds} choices=${INTERVALS} />
          <${StoreSelect} label="Theme" store=${themeChoice} choices=${THEMES} />
          <button type="button" class="quiet" onClick=${() => logOut()}>Log out ${nameOf(session.get()?.name)}</button>
        </div>
      </div>
      <nav aria-label="Sections">
        ${allowed.map(({ id, title }) => html`<a href="#/${id}" aria-current=${id === section ? 'page' : undefined}>${title}</a>`)}
      </nav>
    </header>
    <main>
      <${Notices} cluster=${cluster.data} />
      <${Content} key=${route} names=${names} vhost=${vhost} cluster=${cluster} />
    </main>
    <${DialogHost} />`;
}
