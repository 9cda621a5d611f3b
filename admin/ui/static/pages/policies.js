import { DeletePolicy, EditPolicy } from '../forms/policy.js';
import { listIn } from '../lib/api.js';
import { may } from '../lib/session.js';
import { html } from '../lib/view.js';
import { countColumn, nameColumn } from '../parts/columns.js';
import { Opens } from '../parts/dialog.js';
import { List, vhostColumn } from '../parts/list.js';
import { Page } from '../parts/page.js';
import { buttonsColumn } from '../parts/table.js';
import { nameOf, pairs } from '../parts/text.js';

export function Policies({ vhost }) {
  const editable = may('policymaker');
  const columns = [
    nameColumn('Name', 'name'),
    !vhost && vhostColumn,
    { title: 'Pattern', cell: (policy) => html`<code>${nameOf(policy.pattern)}</code>` },
    nameColumn('Applies to', 'apply-to', true),
    { title: 'Definition', cell: (policy) => pairs(policy.definition) },
    countColumn('Priority', 'priority', true),
    editable && buttonsColumn((policy) => html`
      <${Opens} form=${EditPolicy} policy=${policy} look="small">Edit<//>
      <${Opens} form=${DeletePolicy} policy=${policy} look="small danger">Delete<//>`),
  ];
  return html`
    <${Page} title="Policies" actions=${editable && html`<${Opens} form=${EditPolicy} look="primary">Add a policy<//>`}>
      <${List} route=${listIn('policies', vhost)} noun="policies" columns=${columns} />
    <//>`;
}
