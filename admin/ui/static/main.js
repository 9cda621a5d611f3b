// Names the pages, and starts the UI.
import { session } from './lib/session.js';
import { useStore } from './lib/store.js';
import { html, render } from './lib/view.js';
import { Channel, Channels } from './pages/channels.js';
import { Cluster } from './pages/cluster.js';
import { Connection, Connections } from './pages/connections.js';
import { Exchange, Exchanges } from './pages/exchanges.js';
import { Login } from './pages/login.js';
import { Overview } from './pages/overview.js';
import { Policies } from './pages/policies.js';
import { Queue } from './pages/queue.js';
import { Queues } from './pages/queues.js';
import { User, Users } from './pages/users.js';
import { Vhost, Vhosts } from './pages/vhosts.js';
import { Shell } from './parts/shell.js';

const SECTIONS = [
  { id: '', title: 'Overview', pages: { 0: Overview } },
  { id: 'cluster', title: 'Cluster', tag: 'monitoring', pages: { 0: Cluster } },
  { id: 'queues', title: 'Queues', pages: { 0: Queues, 2: Queue } },
  { id: 'exchanges', title: 'Exchanges', pages: { 0: Exchanges, 2: Exchange } },
  { id: 'connections', title: 'Connections', pages: { 0: Connections, 1: Connection } },
  { id: 'channels', title: 'Channels', pages: { 0: Channels, 1: Channel } },
  { id: 'policies', title: 'Policies', pages: { 0: Policies } },
  { id: 'vhosts', title: 'Vhosts', pages: { 0: Vhosts, 1: Vhost } },
  { id: 'users', title: 'Users', tag: 'administrator', pages: { 0: Users, 1: User } },
];

const App = () => (useStore(session) ? html`<${Shell} sections=${SECTIONS} />` : html`<${Login} />`);

render(html`<${App} />`, document.getElementById('app'));
