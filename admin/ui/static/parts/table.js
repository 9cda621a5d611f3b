// Tables. A column is { title, cell(row), sort, numeric, minor }; a narrow screen leaves minor columns out.
import { count } from '../lib/format.js';
import { html, useState } from '../lib/view.js';

export const PAGE_SIZE = 50;

const classOf = (column) => [column.numeric && 'numeric', column.minor && 'minor', column.buttons && 'buttons'].filter(Boolean).join(' ');

function heading(column, order, onSort) {
  const sortable = onSort && column.sort;
  const direction = sortable && order.sort === column.sort ? (order.reverse ? 'descending' : 'ascending') : undefined;
  // Of figures, the largest are the ones that an operator looks for.
  const reverse = direction ? !order.reverse : column.numeric;
  return html`
    <th scope="col" class=${classOf(column)} aria-sort=${direction}>
      ${sortable ? html`<button type="button" onClick=${() => onSort(column.sort, reverse)}>${column.title}</button>` : column.title}
    </th>`;
}

/** The last column of a table whose rows have buttons. */
export const buttonsColumn = (cell) => ({ title: html`<span class="unseen">Actions</span>`, buttons: true, cell });

// Rows keep their elements as they move, so that a refresh never puts another row's button under the focus.
const keyByName = (row) => JSON.stringify([row.vhost, row.name]);

export function Table({ columns, rows, empty, order, onSort, keyOf = keyByName }) {
  if (!rows.length) return html`<p class="empty">${empty}</p>`;
  const shown = columns.filter(Boolean);
  return html`
    <div class="scroll">
      <table>
        <thead><tr>${shown.map((column) => heading(column, order, onSort))}</tr></thead>
        <tbody>${rows.map((row) => html`
          <tr key=${keyOf(row)}>${shown.map((column) => html`<td class=${classOf(column)}>${column.cell(row)}</td>`)}</tr>`)}
        </tbody>
      </table>
    </div>`;
}

export function Pager({ page, total, onPage }) {
  if (total <= PAGE_SIZE) return null;
  const last = Math.ceil(total / PAGE_SIZE);
  const step = (label, to) => html`<button type="button" disabled=${to === page || to < 1 || to > last} onClick=${() => onPage(to)}>${label}</button>`;
  return html`
    <nav class="pager" aria-label="Pages">
      <span class="muted">${count((page - 1) * PAGE_SIZE + 1)}–${count(Math.min(page * PAGE_SIZE, total))} of ${count(total)}</span>
      ${step('First', 1)}${step('Previous', page - 1)}${step('Next', page + 1)}${step('Last', last)}
    </nav>`;
}

/** A table of rows that all came in one answer, a page at a time. */
export function LongTable({ rows, ...table }) {
  const [wanted, setPage] = useState(1);
  const page = Math.max(1, Math.min(wanted, Math.ceil(rows.length / PAGE_SIZE)));
  return html`
    <${Table} ...${table} rows=${rows.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE)} />
    <${Pager} page=${page} total=${rows.length} onPage=${setPage} />`;
}
