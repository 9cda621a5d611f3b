import { DeclareQueue } from '../forms/queue.js';
import { listIn } from '../lib/api.js';
import { html } from '../lib/view.js';
import { queueColumns } from '../parts/columns.js';
import { Opens } from '../parts/dialog.js';
import { List } from '../parts/list.js';
import { Page } from '../parts/page.js';

export const Queues = ({ vhost }) => html`
  <${Page} title="Queues" actions=${html`<${Opens} form=${DeclareQueue} look="primary">Declare a queue<//>`}>
    <${List} route=${listIn('queues', vhost)} noun="queues" columns=${queueColumns(vhost)} />
  <//>`;
