package catalog

import (
	"iter"
	"slices"
	"unsafe"

	"github.com/roostmq/roost/cluster/catalog/internal/immutable"
)

// View is the catalog as it was at one index. It never changes. Look-ups return
// nil for what does not exist. The zero View is an empty catalog.
type View struct {
	index uint64
	meta  meta

	nodes   immutable.Map[NodeID, *Node]
	groups  immutable.Map[GroupID, *Group]
	serials immutable.Map[GroupID, uint64]
	counts  immutable.Map[GroupID, int]

	vhosts           immutable.Map[string, *Vhost]
	users            immutable.Map[string, *User]
	parameters       immutable.Map[string, *Parameter]
	permissions      immutable.Map[string, *Permission]      // by user, vhost
	topicPermissions immutable.Map[string, *TopicPermission] // by user, vhost, exchange
	policies         immutable.Map[string, *Policy]          // by vhost, name
	exchanges        immutable.Map[string, *Exchange]        // by vhost, name
	queues           immutable.Map[string, *Queue]           // by vhost, name
	queuesByID       immutable.Map[QueueID, *Queue]
	bySource         immutable.Map[string, *Binding]
	byDestination    immutable.Map[string, *Binding]
}

// find looks up keyOf(parts...) without allocating it.
func find[V any](m immutable.Map[string, V], parts ...string) V {
	var buf [keyBytes]byte
	return m.Get(borrow(appendKey(buf[:0], parts...)))
}

// borrow returns b as a string, which must not be used once b changes.
func borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func under[V any](m immutable.Map[string, V], parts ...string) iter.Seq[V] {
	return immutable.Prefixed(m, keyOf(parts...))
}

// Index returns the index of the last command applied.
func (v *View) Index() uint64 { return v.index }

// QueuesIndex returns the last index at which a queue was added, removed or changed.
func (v *View) QueuesIndex() uint64 { return v.meta.queuesIndex }

// AccessIndex returns the last index at which a user, vhost or permission changed.
func (v *View) AccessIndex() uint64 { return v.meta.accessIndex }

// Seeded reports whether a Seed has been applied.
func (v *View) Seeded() bool { return v.meta.seeded }

// Node returns a node by id.
func (v *View) Node(id NodeID) *Node { return v.nodes.Get(id) }

// NodeNamed returns a node by name. A wiped node comes back under its old name
// with a new id: of several, the one that joined last is returned.
func (v *View) NodeNamed(name string) *Node {
	var newest *Node
	for n := range v.nodes.Values() {
		if n.Name == name && (newest == nil || n.LocalGroup > newest.LocalGroup) {
			newest = n
		}
	}
	return newest
}

// Nodes returns the nodes in order of id, in a new slice.
func (v *View) Nodes() []*Node { return slices.Collect(v.nodes.Values()) }

// Serving reports whether s is its node's current session.
func (v *View) Serving(s Session) bool {
	n := v.Node(s.Node)
	return n != nil && n.Serving && n.Epoch == s.Epoch
}

// Group returns a replicated queue group by id.
func (v *View) Group(id GroupID) *Group { return v.groups.Get(id) }

// Groups returns the replicated queue groups in order of id, in a new slice.
func (v *View) Groups() []*Group { return slices.Collect(v.groups.Values()) }

// QueueCount returns the number of queues in a group.
func (v *View) QueueCount(id GroupID) int { return v.counts.Get(id) }

// LastSerial returns the serial of the last queue that was declared in a group, or 0.
func (v *View) LastSerial(id GroupID) uint64 { return v.serials.Get(id) }

// Vhost returns a vhost by name.
func (v *View) Vhost(name string) *Vhost { return v.vhosts.Get(name) }

// Vhosts yields the vhosts by name.
func (v *View) Vhosts() iter.Seq[*Vhost] { return v.vhosts.Values() }

// User returns a user by name.
func (v *View) User(name string) *User { return v.users.Get(name) }

// Users yields the users by name.
func (v *View) Users() iter.Seq[*User] { return v.users.Values() }

// Parameter returns a global parameter by name.
func (v *View) Parameter(name string) *Parameter { return v.parameters.Get(name) }

// Parameters yields the global parameters by name.
func (v *View) Parameters() iter.Seq[*Parameter] { return v.parameters.Values() }

// Permission returns a user's permission in a vhost.
func (v *View) Permission(user, vhost string) *Permission { return find(v.permissions, user, vhost) }

// Permissions yields the permissions by user and vhost.
func (v *View) Permissions() iter.Seq[*Permission] { return v.permissions.Values() }

// TopicPermission returns a user's topic permission on an exchange.
func (v *View) TopicPermission(user, vhost, exchange string) *TopicPermission {
	return find(v.topicPermissions, user, vhost, exchange)
}

// TopicPermissions yields the topic permissions by user, vhost and exchange.
func (v *View) TopicPermissions() iter.Seq[*TopicPermission] { return v.topicPermissions.Values() }

// Policy returns a policy by name.
func (v *View) Policy(vhost, name string) *Policy { return find(v.policies, vhost, name) }

// PoliciesIn yields a vhost's policies by name.
func (v *View) PoliciesIn(vhost string) iter.Seq[*Policy] { return under(v.policies, vhost) }

// Exchange returns an exchange by name. The default exchange's name is "".
func (v *View) Exchange(vhost, name string) *Exchange { return find(v.exchanges, vhost, name) }

// ExchangesIn yields a vhost's exchanges by name.
func (v *View) ExchangesIn(vhost string) iter.Seq[*Exchange] { return under(v.exchanges, vhost) }

// NumExchanges returns the number of exchanges in all vhosts.
func (v *View) NumExchanges() int { return v.exchanges.Len() }

// Queue returns a queue by name.
func (v *View) Queue(vhost, name string) *Queue { return find(v.queues, vhost, name) }

// QueueByID returns a queue by id.
func (v *View) QueueByID(id QueueID) *Queue { return v.queuesByID.Get(id) }

// QueuesIn yields a vhost's queues by name.
func (v *View) QueuesIn(vhost string) iter.Seq[*Queue] { return under(v.queues, vhost) }

// QueuesOf yields a group's queues by id.
func (v *View) QueuesOf(group GroupID) iter.Seq[*Queue] {
	return func(yield func(*Queue) bool) {
		v.queuesByID.Ascend(NewQueueID(group, 0), func(id QueueID, q *Queue) bool {
			return id.Group() == group && yield(q)
		})
	}
}

// NumQueues returns the number of queues in all vhosts.
func (v *View) NumQueues() int { return v.queues.Len() }

// BindingsIn yields a vhost's bindings by source, destination and key. The
// default exchange's implicit bindings are not among them.
func (v *View) BindingsIn(vhost string) iter.Seq[*Binding] { return under(v.bySource, vhost) }

// BindingsFrom yields the bindings whose source is an exchange, by destination and key.
func (v *View) BindingsFrom(vhost, exchange string) iter.Seq[*Binding] {
	return under(v.bySource, vhost, exchange)
}

// BindingsTo yields the bindings that lead to a queue or an exchange, by source and key.
func (v *View) BindingsTo(vhost, destination string, toExchange bool) iter.Seq[*Binding] {
	return under(v.byDestination, vhost, destinationKind(toExchange), destination)
}
