package catalog

import (
	"fmt"

	"github.com/roostmq/roost/cluster/catalog/field"
)

// The types of queue. Both are the same implementation: a queue's type matters
// to redeclares and policies.
const (
	Classic = "classic"
	Quorum  = "quorum"
)

// QueueTypeArgument is the argument that states a queue's type.
const QueueTypeArgument = "x-queue-type"

func checkQueueType(kind string) error {
	if kind != Classic && kind != Quorum {
		return fmt.Errorf("unsupported queue type '%s'", kind)
	}
	return nil
}

// Queue is what the catalog knows of a queue. Its messages are in its group.
type Queue struct {
	ID                  QueueID
	Vhost, Name         string
	Durable, AutoDelete bool
	Owner               Owner     // zero unless the queue is exclusive
	Args                field.Raw // as declared
	Type                string
	Policy              string // the name of the policy that applies, or ""
	Settings            *Settings
	Revision            uint64 // the index at which Settings last changed
}

// Exclusive reports whether the queue belongs to one connection.
func (q *Queue) Exclusive() bool { return !q.Owner.IsZero() }

// CheckOwner returns a 405 if the queue is exclusive to another connection than asker.
func (q *Queue) CheckOwner(asker Owner) *Error {
	if q.Exclusive() && q.Owner != asker {
		return q.locked()
	}
	return nil
}

func (q *Queue) locked() *Error {
	return Errorf(ResourceLocked, "cannot obtain exclusive access to locked %s", resource{"queue", q.Name, q.Vhost})
}

// DeclareQueue adds a queue, or checks that the existing one is equivalent. The
// caller chooses names for server-named queues, and refuses other amq.* names.
type DeclareQueue struct {
	Vhost, Name         string
	Durable, AutoDelete bool
	Args                field.Table
	Group               GroupID // for a new queue that is not exclusive
	// Owner makes the queue exclusive. It then goes in its node's local group,
	// and is not durable whatever Durable says.
	Owner Owner
}

func (c DeclareQueue) apply(t *transaction) *Error {
	args, raw, err := checkTable("argument table", c.Args)
	if err := firstError(t.checkVhost(c.Vhost), checkName("queue", c.Name), err); err != nil {
		return err
	}
	vhost := t.Vhost(c.Vhost)
	q := &Queue{Vhost: vhost.Name, Name: c.Name, Durable: c.Durable, AutoDelete: c.AutoDelete, Owner: c.Owner, Args: raw}
	group := c.Group
	if q.Exclusive() {
		if !t.Serving(c.Owner.Session) {
			return sessionEnded(c.Owner.Session)
		}
		q.Durable, group = false, t.Node(c.Owner.Session.Node).LocalGroup
	}
	if args[QueueTypeArgument] == "undefined" { // How RabbitMQ 3.13 and 4.0 show a queue without a type.
		delete(args, QueueTypeArgument)
		q.Args = args.Encode()
	}
	if err := checkQueueArguments(resource{"queue", c.Name, c.Vhost}, args); err != nil {
		return err
	}
	q.Type = Classic
	if stated, ok := args[QueueTypeArgument].(string); ok {
		q.Type = stated
	} else if q.Durable && !q.AutoDelete {
		// RabbitMQ's quorum queues cannot be temporary, so its default passes those by.
		q.Type = vhost.DefaultQueueType
	}
	if old := t.Queue(c.Vhost, c.Name); old != nil {
		t.result.Queue = old.ID
		return old.checkRedeclare(q, args)
	}
	if undecided := t.trial && group == 0; !q.Exclusive() && !undecided && t.Group(group) == nil {
		return Errorf(InternalError, "no group %d to hold queue '%s'", group, c.Name)
	}
	serial := &serial{group, t.LastSerial(group) + 1}
	t.serials = t.serials.With(group, serial.last)
	t.store(serialRecord, numberKey(group), serial)
	t.counts = t.counts.With(group, t.QueueCount(group)+1)
	q.ID = NewQueueID(group, serial.last)
	t.resolveQueue(q)
	t.putQueue(q)
	t.result.Created, t.result.Queue = true, q.ID
	return nil
}

func (q *Queue) checkRedeclare(asked *Queue, args field.Table) *Error {
	if q.Owner != asked.Owner {
		return q.locked()
	}
	subject := resource{"queue", q.Name, q.Vhost}
	err := firstError(
		sameProperty(subject, "durable", asked.Durable, q.Durable),
		sameProperty(subject, "auto_delete", asked.AutoDelete, q.AutoDelete),
		sameProperty(subject, QueueTypeArgument, asked.Type, q.Type))
	for _, option := range queueOptions {
		if err == nil && option.compared {
			err = sameArgument(subject, option.argument, args, q.Args)
		}
	}
	return err
}

// resolveQueue sets the policy and the settings of q, which is not yet shared.
func (t *transaction) resolveQueue(q *Queue) {
	var definition field.Table
	q.Policy = ""
	if p := t.policyFor(q.Vhost, q.Name, q.Type+"_queues"); p != nil {
		q.Policy, definition = p.Name, p.Definition
	}
	if settings := resolveSettings(q, definition); q.Settings == nil || settings != *q.Settings {
		q.Settings, q.Revision = t.settings.share(settings), t.index
	}
}

func (v *View) indexQueue(q *Queue) {
	v.queues = v.queues.With(keyOf(q.Vhost, q.Name), q)
	v.queuesByID = v.queuesByID.With(q.ID, q)
}

func (t *transaction) putQueue(q *Queue) {
	t.indexQueue(q)
	t.store(queueRecord, numberKey(q.ID), q)
	t.meta.queuesIndex = t.index
}

// DeleteQueues deletes those of the queues that exist, with their bindings and
// the auto-delete exchanges that this leaves without any.
type DeleteQueues struct{ IDs []QueueID }

func (c DeleteQueues) apply(t *transaction) *Error {
	for _, id := range c.IDs {
		if q := t.QueueByID(id); q != nil {
			t.deleteQueue(q)
		}
	}
	return nil
}

func (t *transaction) deleteQueue(q *Queue) {
	for b := range t.BindingsTo(q.Vhost, q.Name, false) {
		t.unbind(b)
	}
	t.queues = t.queues.Without(keyOf(q.Vhost, q.Name))
	t.queuesByID = t.queuesByID.Without(q.ID)
	if group := q.ID.Group(); t.QueueCount(group) > 1 {
		t.counts = t.counts.With(group, t.QueueCount(group)-1)
	} else {
		t.counts = t.counts.Without(group)
	}
	t.erase(queueRecord, numberKey(q.ID))
	t.meta.queuesIndex = t.index
}

// A settingsPool lets queues with equal settings share one copy. It forgets
// all when it is full, so settings that no queue uses do not pile up.
type settingsPool struct{ known map[Settings]*Settings }

const settingsPoolSize = 1024

func (p *settingsPool) share(s Settings) *Settings {
	if shared := p.known[s]; shared != nil {
		return shared
	}
	if p.known == nil || len(p.known) >= settingsPoolSize {
		p.known = map[Settings]*Settings{}
	}
	p.known[s] = &s
	return &s
}
