// The fields of forms. They keep their own values, which the form reads when it is sent.
import { withQuery } from '../lib/api.js';
import { visible } from '../lib/format.js';
import { usePoll } from '../lib/poll.js';
import { chosenVhost } from '../lib/session.js';
import { html, useId, useState } from '../lib/view.js';

export const labelled = (label, control, hint) =>
  html`<label class="field"><span>${label}</span>${control}${hint && html`<small>${hint}</small>`}</label>`;

export const Field = ({ label, hint, value, ...input }) =>
  labelled(label, html`<input autocapitalize="off" defaultValue=${value} ...${input} />`, hint);

export const Check = ({ label, checked, ...input }) =>
  html`<label class="check"><input type="checkbox" defaultChecked=${checked} ...${input} />${label}</label>`;

/** Each choice is a name, or [value, text]. */
export function Choice({ label, hint, choices, value, ...select }) {
  const options = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, visible(choice)]));
  return labelled(label, html`
    <select ...${select}>
      ${options.map(([option, text]) => html`<option key=${option} value=${option} selected=${option === value}>${text}</option>`)}
    </select>`, hint);
}

/** The names in a list of the API. */
export function useNames(list) {
  const { data } = usePoll(withQuery(list, { columns: 'name' }), { once: true });
  return data?.map((item) => item.name) ?? [];
}

export function VhostChoice() {
  return html`<${Choice} label="Vhost" name="vhost" required choices=${useNames('vhosts')} value=${chosenVhost.get() || '/'} />`;
}

/** A field for the name of something in a list that may be too long for a menu. It suggests what matches. */
export function NameField({ list, ...field }) {
  const id = useId();
  const [typed, setTyped] = useState('');
  const { data } = usePoll(withQuery(list, { name: typed, columns: 'name', disable_stats: true, page: 1, page_size: 20 }), { once: true });
  return html`
    <${Field} ...${field} required list=${id} onInput=${(event) => setTyped(event.target.value)} />
    <datalist id=${id}>${data?.items.map(({ name }) => name && html`<option key=${name} value=${name} />`)}</datalist>`;
}
