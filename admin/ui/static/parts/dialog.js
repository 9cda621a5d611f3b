// The one modal dialog, and the note that says what it did.
import { store, useStore } from '../lib/store.js';
import { html, useEffect, useLayoutEffect, useRef, useState } from '../lib/view.js';

const NOTE_MS = 6000;

const content = store(null);
const note = store(null);

export const closeDialog = () => content.set(null);

/** A button that opens a dialog. `form` is the dialog's component, and gets the other properties as they are at the click. */
export function Opens({ form, look, children, ...properties }) {
  return html`<button type="button" class=${look} onClick=${() => content.set(html`<${form} ...${properties} />`)}>${children}</button>`;
}

export function DialogHost() {
  const shown = useStore(content);
  const said = useStore(note);
  useEffect(() => {
    addEventListener('hashchange', closeDialog);
    return () => {
      removeEventListener('hashchange', closeDialog);
      closeDialog();
    };
  }, []);
  useEffect(() => {
    const timer = said && setTimeout(() => note.set(null), NOTE_MS);
    return () => clearTimeout(timer);
  }, [said]);
  return html`<div class="toast" role="status">${said && html`<p>${said.text}</p>`}</div>${shown}`;
}

/** Runs a form's action once at a time, and keeps its error to show. */
export function useSubmit(action) {
  const [state, setState] = useState({});
  async function onSubmit(event) {
    event.preventDefault();
    if (state.busy) return;
    setState({ busy: true });
    try {
      await action(new FormData(event.target));
      setState({});
    } catch (error) {
      setState({ error: error.message });
    }
  }
  return { onSubmit, busy: state.busy, problem: state.error && html`<p class="notice bad" role="alert">${state.error}</p>` };
}

/**
 * A form in a dialog. `action` gets the FormData. If it returns a sentence, the dialog closes and the sentence is shown.
 * A dialog that destroys something starts with the focus on Cancel, so that a stray Enter is harmless.
 */
export function Dialog({ title, submit, destroys, dismiss = 'Cancel', action, children }) {
  const element = useRef(null);
  const cancel = useRef(null);
  const { onSubmit, busy, problem } = useSubmit(async (form) => {
    const dialog = element.current;
    const text = await action(form);
    if (!text) return;
    note.set({ text });
    dialog.close();
  });
  useLayoutEffect(() => {
    element.current.showModal();
    if (destroys) cancel.current.focus();
  }, []);
  return html`
    <dialog ref=${element} aria-labelledby="dialog-title" onClose=${closeDialog} onCancel=${(event) => busy && event.preventDefault()}>
      <form onSubmit=${onSubmit} autocomplete="off" spellcheck=${false}>
        <h2 id="dialog-title">${title}</h2>
        ${children}
        ${problem}
        <footer class="actions">
          <button type="button" ref=${cancel} disabled=${busy} onClick=${() => element.current.close()}>${dismiss}</button>
          <button class=${destroys ? 'primary danger' : 'primary'} aria-busy=${busy}>${submit}</button>
        </footer>
      </form>
    </dialog>`;
}
