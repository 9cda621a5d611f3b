import { useStore } from '../lib/store.js';
import { html } from '../lib/view.js';

/** A menu that sets a store. Each choice is [value, text]. */
export function StoreSelect({ label, store, choices }) {
  const current = useStore(store);
  return html`
    <select class="quiet" aria-label=${label} value=${String(current)} onChange=${(event) => store.set(choices[event.target.selectedIndex][0])}>
      ${choices.map(([value, text]) => html`<option key=${value} value=${String(value)}>${text}</option>`)}
    </select>`;
}
