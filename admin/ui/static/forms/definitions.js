// Exporting and importing definitions, for the cluster or for one vhost.
import { change, listIn, request, withQuery } from '../lib/api.js';
import { download } from '../lib/download.js';
import { html, useState } from '../lib/view.js';
import { Dialog } from '../parts/dialog.js';
import { Field } from '../parts/fields.js';
import { nameOf } from '../parts/text.js';

const scope = (vhost) => (vhost ? html`the vhost ${nameOf(vhost)}` : 'the cluster');

export function ExportDefinitions({ vhost }) {
  async function action() {
    download('roost-definitions.json', (await request('GET', listIn('definitions', vhost))).text);
    return 'Definitions exported.';
  }
  return html`
    <${Dialog} title=${html`Export ${scope(vhost)}`} submit="Download" action=${action}>
      <p>The file is in RabbitMQ’s format, and holds no messages. ${!vhost && 'It does hold the users’ password hashes: keep it private.'}</p>
    <//>`;
}

/** The file is checked first, so that the user sees what would be left out before anything changes. */
export function ImportDefinitions({ vhost }) {
  const [unsupported, setUnsupported] = useState(null);
  const route = listIn('definitions', vhost);
  async function check(form) {
    const { data } = await request('POST', withQuery(route, { dry_run: true }), { body: form.get('file') });
    setUnsupported(data?.unsupported ?? []);
  }
  async function apply(form) {
    await change('POST', route, form.get('file'));
    return 'Definitions imported.';
  }
  return html`
    <${Dialog} title=${html`Import into ${scope(vhost)}`} submit=${unsupported ? 'Import' : 'Check'} action=${unsupported ? apply : check}>
      <${Field} label="A file exported from Roost or RabbitMQ" name="file" type="file" required onChange=${() => setUnsupported(null)} />
      <div role="status">${unsupported && html`
        <div class="notice ${unsupported.length ? 'warn' : 'good'}">
          The file can be imported. Users, permissions and policies in it replace those with the same names.
          ${unsupported.length > 0 && html`<ul>${unsupported.map((line) => html`<li>${nameOf(line)}</li>`)}</ul>`}
        </div>`}
      </div>
    <//>`;
}
