// Edits an AMQP table: arguments, headers or a policy's definition.
import { parseJSON } from '../lib/json.js';
import { html, useId, useLayoutEffect, useRef, useState } from '../lib/view.js';

// For each type: how to tell a value of it, and what to ask for.
const TYPES = {
  // A one-line field would drop line breaks, so text that has them is edited as JSON.
  text: { holds: (value) => typeof value === 'string' && !/[\r\n]/.test(value) },
  number: { holds: (value) => typeof value === 'number' || value instanceof Number, wanted: 'a number' },
  boolean: { holds: (value) => typeof value === 'boolean', wanted: 'true or false', choices: ['true', 'false'] },
  JSON: { holds: (value) => value !== undefined, wanted: 'JSON' },
};

function toRow([key, value], id) {
  const type = Object.keys(TYPES).find((name) => TYPES[name].holds(value));
  return { id, key, type, text: type === 'text' ? value : JSON.stringify(value) };
}

function toValue(key, type, text) {
  if (type === 'text') return text;
  try {
    const value = parseJSON(text);
    if (TYPES[type].holds(value)) return value;
  } catch {
    // Reported below, like a value of the wrong type.
  }
  throw new Error(`The value of ${key} must be ${TYPES[type].wanted}.`);
}

/** Reads from a form the table of the editor with this name. */
export function readTable(form, name) {
  const [keys, types, texts] = ['key', 'type', 'value'].map((part) => form.getAll(`${name}.${part}`));
  const table = new Map();
  keys.forEach((key, i) => {
    if (!key && !texts[i]) return;
    if (!key) throw new Error(`The value ${texts[i]} has no name.`);
    if (table.has(key)) throw new Error(`${key} is given twice.`);
    table.set(key, toValue(key, types[i], texts[i]));
  });
  return Object.fromEntries(table);
}

function Row({ name, row, known, keyList, onChange, onRemove }) {
  const id = useId();
  const keyInput = useRef(null);
  const find = (key) => known.find((entry) => entry.name === key);
  const { hint, choices = TYPES[row.type].choices } = find(row.key) ?? {};
  useLayoutEffect(() => {
    if (!row.key) keyInput.current.focus();
  }, []);
  return html`
    <div class="entry">
      <input ref=${keyInput} name="${name}.key" aria-label="Name" placeholder="Name" list=${keyList} autocapitalize="off" value=${row.key}
        onInput=${({ target }) => onChange({ key: target.value, type: find(target.value)?.type ?? row.type })} />
      <input name="${name}.value" aria-label="Value" placeholder="Value" list=${id} autocapitalize="off" value=${row.text}
        onInput=${({ target }) => onChange({ text: target.value })} />
      <select name="${name}.type" aria-label="Type" value=${row.type} onChange=${({ target }) => onChange({ type: target.value })}>
        ${Object.keys(TYPES).map((type) => html`<option value=${type}>${type}</option>`)}
      </select>
      <button type="button" aria-label="Remove ${row.key}" onClick=${onRemove}>×</button>
      <datalist id=${id}>${choices?.map((choice) => html`<option value=${choice} />`)}</datalist>
      ${hint && html`<small>${hint}</small>`}
    </div>`;
}

export function TableEditor({ label, noun, name, known = [], value = {} }) {
  const keyList = useId();
  const addButton = useRef(null);
  const [rows, setRows] = useState(() => Object.entries(value).map(toRow));
  const add = () => setRows([...rows, toRow(['', ''], (rows.at(-1)?.id ?? 0) + 1)]);
  const update = (id, part) => setRows((all) => all.map((row) => (row.id === id ? { ...row, ...part } : row)));
  function remove(id) {
    setRows(rows.filter((row) => row.id !== id));
    addButton.current.focus();
  }
  return html`
    <fieldset>
      <legend>${label}</legend>
      ${rows.map((row) => html`
        <${Row} key=${row.id} name=${name} row=${row} known=${known} keyList=${keyList}
          onChange=${(part) => update(row.id, part)} onRemove=${() => remove(row.id)} />`)}
      <datalist id=${keyList}>${known.map((entry) => html`<option value=${entry.name} />`)}</datalist>
      <button type="button" class="small" ref=${addButton} onClick=${add}>Add ${noun}</button>
    </fieldset>`;
}
