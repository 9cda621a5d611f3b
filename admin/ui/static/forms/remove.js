import { change } from '../lib/api.js';
import { goTo } from '../lib/router.js';
import { html } from '../lib/view.js';
import { Dialog } from '../parts/dialog.js';

/** Asks before a DELETE of `route`. `back` is where to go if the present page goes with it. */
export function Remove({ title, submit = 'Delete', route, done, back, children }) {
  async function action() {
    await change('DELETE', route);
    if (back) goTo(back);
    return done;
  }
  return html`<${Dialog} title=${title} submit=${submit} destroys action=${action}>${children}<//>`;
}
