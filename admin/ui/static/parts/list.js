// Lists that the server filters, sorts and pages, so that the browser holds one page however long they are.
import { withQuery } from '../lib/api.js';
import { count } from '../lib/format.js';
import { usePoll } from '../lib/poll.js';
import { address, setQuery } from '../lib/router.js';
import { useStore } from '../lib/store.js';
import { html, useEffect, useState } from '../lib/view.js';
import { loaded } from './page.js';
import { PAGE_SIZE, Pager, Table } from './table.js';
import { nameOf } from './text.js';

const TYPING_PAUSE_MS = 200;

export const vhostColumn = { title: 'Vhost', sort: 'vhost', minor: true, cell: (row) => nameOf(row.vhost) };

function usePage(route, parameters, page, onPage) {
  const answer = usePoll(withQuery(route, { ...parameters, page, page_size: PAGE_SIZE }));
  const pastEnd = answer.error?.message === 'page_out_of_range';
  useEffect(() => {
    if (pastEnd) onPage(1);
  }, [pastEnd]);
  return pastEnd ? {} : answer;
}

const pageOf = (answer, table, onPage) => loaded(answer, (data) => html`
  <${Table} ...${table} rows=${data.items} />
  <${Pager} page=${data.page} total=${data.filtered_count} onPage=${onPage} />`);

function Filter({ query, label, children }) {
  const name = query.name ?? '';
  const [typed, setTyped] = useState(name);
  useEffect(() => setTyped(name), [name]);
  useEffect(() => {
    if (typed === name) return undefined;
    const timer = setTimeout(() => setQuery({ name: typed, page: '' }), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return html`
    <header class="filter" role="search">
      <input type="search" aria-label=${label} aria-keyshortcuts="/" placeholder=${`${label}  ( / )`} spellcheck=${false}
        value=${typed} onInput=${(event) => setTyped(event.target.value)} />
      <label class="check">
        <input type="checkbox" checked=${Boolean(query.regex)} onChange=${(event) => setQuery({ regex: event.target.checked, page: '' })} />
        Regex
      </label>
      ${children}
    </header>`;
}

/** The main list of a page. Its filter, order and page are kept in the address. */
export function List({ route, noun, filterLabel = 'Filter by name', ...table }) {
  const { query } = useStore(address);
  const order = { sort: query.sort, reverse: Boolean(query.reverse) };
  const onPage = (page) => setQuery({ page: page > 1 && page });
  const onSort = (sort, reverse) => setQuery({ sort, reverse, page: '' });
  const parameters = { name: query.name, use_regex: Boolean(query.regex), sort: order.sort, sort_reverse: order.reverse };
  const answer = usePage(route, parameters, query.page ?? 1, onPage);
  const { data } = answer;
  const empty = query.name ? `No ${noun} match.` : `No ${noun}.`;
  return html`
    <section class="panel">
      <${Filter} query=${query} label=${filterLabel}>
        ${data && html`<span class="muted total">${query.name && `${count(data.filtered_count)} of `}${count(data.total_count)} in all</span>`}
      <//>
      ${pageOf(answer, { ...table, empty, order, onSort }, onPage)}
    </section>`;
}

/** A list inside the page of one object. */
export function InnerList({ route, ...table }) {
  const [page, setPage] = useState(1);
  return pageOf(usePage(route, {}, page, setPage), table, setPage);
}
