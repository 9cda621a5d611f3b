package wire

import "github.com/roostmq/roost/cluster/catalog/field"

// QueueDeclare is queue.declare.
type QueueDeclare struct {
	Queue      string
	Passive    bool
	Durable    bool
	Exclusive  bool
	AutoDelete bool
	NoWait     bool
	Args       field.Table
}

// ID implements Method.
func (*QueueDeclare) ID() MethodID { return IDQueueDeclare }

func (m *QueueDeclare) arguments(c *codec) {
	c.reservedShort()
	c.shortString(&m.Queue)
	c.bits(&m.Passive, &m.Durable, &m.Exclusive, &m.AutoDelete, &m.NoWait)
	c.table(&m.Args)
}

// QueueDeclareOK is queue.declare-ok.
type QueueDeclareOK struct {
	Queue     string
	Messages  uint32
	Consumers uint32
}

// ID implements Method.
func (*QueueDeclareOK) ID() MethodID { return IDQueueDeclareOK }

func (m *QueueDeclareOK) arguments(c *codec) {
	c.shortString(&m.Queue)
	c.long(&m.Messages)
	c.long(&m.Consumers)
}

// QueueBind is queue.bind.
type QueueBind struct {
	Queue    string
	Exchange string
	Key      string
	NoWait   bool
	Args     field.Table
}

// ID implements Method.
func (*QueueBind) ID() MethodID { return IDQueueBind }

func (m *QueueBind) arguments(c *codec) {
	c.reservedShort()
	c.shortString(&m.Queue)
	c.shortString(&m.Exchange)
	c.shortString(&m.Key)
	c.bits(&m.NoWait)
	c.table(&m.Args)
}

// QueueBindOK is queue.bind-ok.
type QueueBindOK struct{}

// ID implements Method.
func (*QueueBindOK) ID() MethodID { return IDQueueBindOK }

func (*QueueBindOK) arguments(*codec) {}

// QueuePurge is queue.purge.
type QueuePurge struct {
	Queue  string
	NoWait bool
}

// ID implements Method.
func (*QueuePurge) ID() MethodID { return IDQueuePurge }

func (m *QueuePurge) arguments(c *codec) {
	c.reservedShort()
	c.shortString(&m.Queue)
	c.bits(&m.NoWait)
}

// QueuePurgeOK is queue.purge-ok.
type QueuePurgeOK struct {
	Messages uint32
}

// ID implements Method.
func (*QueuePurgeOK) ID() MethodID { return IDQueuePurgeOK }

func (m *QueuePurgeOK) arguments(c *codec) { c.long(&m.Messages) }

// QueueDelete is queue.delete.
type QueueDelete struct {
	Queue    string
	IfUnused bool
	IfEmpty  bool
	NoWait   bool
}

// ID implements Method.
func (*QueueDelete) ID() MethodID { return IDQueueDelete }

func (m *QueueDelete) arguments(c *codec) {
	c.reservedShort()
	c.shortString(&m.Queue)
	c.bits(&m.IfUnused, &m.IfEmpty, &m.NoWait)
}

// QueueDeleteOK is queue.delete-ok.
type QueueDeleteOK struct {
	Messages uint32
}

// ID implements Method.
func (*QueueDeleteOK) ID() MethodID { return IDQueueDeleteOK }

func (m *QueueDeleteOK) arguments(c *codec) { c.long(&m.Messages) }

// QueueUnbind is queue.unbind.
type QueueUnbind struct {
	Queue    string
	Exchange string
	Key      string
	Args     field.Table
}

// ID implements Method.
func (*QueueUnbind) ID() MethodID { return IDQueueUnbind }

func (m *QueueUnbind) arguments(c *codec) {
	c.reservedShort()
	c.shortString(&m.Queue)
	c.shortString(&m.Exchange)
	c.shortString(&m.Key)
	c.table(&m.Args)
}

// QueueUnbindOK is queue.unbind-ok.
type QueueUnbindOK struct{}

// ID implements Method.
func (*QueueUnbindOK) ID() MethodID { return IDQueueUnbindOK }

func (*QueueUnbindOK) arguments(*codec) {}
