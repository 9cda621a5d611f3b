import { request } from '../lib/api.js';
import { logoutReason, session } from '../lib/session.js';
import { html, useLayoutEffect, useRef } from '../lib/view.js';
import { useSubmit } from '../parts/dialog.js';
import { Field } from '../parts/fields.js';

export function Login() {
  const form = useRef(null);
  const { onSubmit, busy, problem } = useSubmit(async (fields) => {
    session.set((await request('POST', 'login', { body: Object.fromEntries(fields) })).data);
  });
  useLayoutEffect(() => {
    document.title = 'Log in · Roost';
    form.current.elements.username.focus();
  }, []);
  return html`
    <main class="login">
      <form class="panel" ref=${form} onSubmit=${onSubmit}>
        <h1 class="brand"><img src="icon.svg" alt="" width="30" height="30" />Roost</h1>
        <${Field} label="User" name="username" autocomplete="username" required />
        <${Field} label="Password" name="password" type="password" autocomplete="current-password" required />
        ${problem || (logoutReason.get() && html`<p class="notice warn" role="alert">${logoutReason.get()}</p>`)}
        <button class="primary" aria-busy=${busy}>Log in</button>
      </form>
    </main>`;
}
