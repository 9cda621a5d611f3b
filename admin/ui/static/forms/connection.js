import { change } from '../lib/api.js';
import { goTo, routeOf } from '../lib/router.js';
import { html } from '../lib/view.js';
import { Dialog } from '../parts/dialog.js';
import { Field } from '../parts/fields.js';
import { nameOf } from '../parts/text.js';

/** A header's value is bytes, which fetch takes as one character each. */
const asHeader = (text) => String.fromCharCode(...new TextEncoder().encode(text));

export function CloseConnection({ connection }) {
  async function action(form) {
    await change('DELETE', routeOf.connection(connection), undefined, { 'X-Reason': asHeader(form.get('reason')) });
    goTo('connections');
    return 'Connection closed.';
  }
  return html`
    <${Dialog} title="Close this connection?" submit="Close connection" destroys action=${action}>
      <p><b>${nameOf(connection.name)}</b> will be closed. Its unacked messages go back to their queues, and its exclusive queues are deleted.</p>
      <${Field} label="Reason" name="reason" maxlength="200" value="Closed from the web UI" hint="The client is told this." />
    <//>`;
}
