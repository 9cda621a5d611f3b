package wire

import "github.com/roostmq/roost/cluster/catalog/field"

// BasicQos is basic.qos.
type BasicQos struct {
	PrefetchSize  uint32
	PrefetchCount uint16
	Global        bool
}

// ID implements Method.
func (*BasicQos) ID() MethodID { return IDBasicQos }

func (m *BasicQos) arguments(c *codec) {
	c.long(&m.PrefetchSize)
	c.short(&m.PrefetchCount)
	c.bits(&m.Global)
}

// BasicQosOK is basic.qos-ok.
type BasicQosOK struct{}

// ID implements Method.
func (*BasicQosOK) ID() MethodID { return IDBasicQosOK }

func (*BasicQosOK) arguments(*codec) {}

// BasicConsume is basic.consume.
type BasicConsume struct {
	Queue       string
	ConsumerTag string
	NoLocal     bool
	NoAck       bool
	Exclusive   bool
	NoWait      bool
	Args        field.Table
}

// ID implements Method.
func (*BasicConsume) ID() MethodID { return IDBasicConsume }

func (m *BasicConsume) arguments(c *codec) {
	c.reservedShort()
	c.shortString(&m.Queue)
	c.shortString(&m.ConsumerTag)
	c.bits(&m.NoLocal, &m.NoAck, &m.Exclusive, &m.NoWait)
	c.table(&m.Args)
}

// BasicConsumeOK is basic.consume-ok.
type BasicConsumeOK struct {
	ConsumerTag string
}

// ID implements Method.
func (*BasicConsumeOK) ID() MethodID { return IDBasicConsumeOK }

func (m *BasicConsumeOK) arguments(c *codec) { c.shortString(&m.ConsumerTag) }

// BasicCancel is basic.cancel.
type BasicCancel struct {
	ConsumerTag string
	NoWait      bool
}

// ID implements Method.
func (*BasicCancel) ID() MethodID { return IDBasicCancel }

func (m *BasicCancel) arguments(c *codec) {
	c.shortString(&m.ConsumerTag)
	c.bits(&m.NoWait)
}

// BasicCancelOK is basic.cancel-ok.
type BasicCancelOK struct {
	ConsumerTag string
}

// ID implements Method.
func (*BasicCancelOK) ID() MethodID { return IDBasicCancelOK }

func (m *BasicCancelOK) arguments(c *codec) { c.shortString(&m.ConsumerTag) }

// BasicPublish is basic.publish.
type BasicPublish struct {
	Exchange  []byte
	Key       []byte
	Mandatory bool
	Immediate bool
}

// ID implements Method.
func (*BasicPublish) ID() MethodID { return IDBasicPublish }

func (m *BasicPublish) arguments(c *codec) {
	c.reservedShort()
	c.shortBytes(&m.Exchange)
	c.shortBytes(&m.Key)
	c.bits(&m.Mandatory, &m.Immediate)
}

// BasicReturn is basic.return.
type BasicReturn struct {
	Code     ReplyCode
	Text     string
	Exchange []byte
	Key      []byte
}

// ID implements Method.
func (*BasicReturn) ID() MethodID { return IDBasicReturn }

func (m *BasicReturn) arguments(c *codec) {
	c.short((*uint16)(&m.Code))
	c.shortString(&m.Text)
	c.shortBytes(&m.Exchange)
	c.shortBytes(&m.Key)
}

// BasicDeliver is basic.deliver.
type BasicDeliver struct {
	ConsumerTag string
	DeliveryTag uint64
	Redelivered bool
	Exchange    []byte
	Key         []byte
}

// ID implements Method.
func (*BasicDeliver) ID() MethodID { return IDBasicDeliver }

func (m *BasicDeliver) arguments(c *codec) {
	c.shortString(&m.ConsumerTag)
	c.longLong(&m.DeliveryTag)
	c.bits(&m.Redelivered)
	c.shortBytes(&m.Exchange)
	c.shortBytes(&m.Key)
}

// BasicGet is basic.get.
type BasicGet struct {
	Queue string
	NoAck bool
}

// ID implements Method.
func (*BasicGet) ID() MethodID { return IDBasicGet }

func (m *BasicGet) arguments(c *codec) {
	c.reservedShort()
	c.shortString(&m.Queue)
	c.bits(&m.NoAck)
}

// BasicGetOK is basic.get-ok.
type BasicGetOK struct {
	DeliveryTag uint64
	Redelivered bool
	Exchange    []byte
	Key         []byte
	Messages    uint32
}

// ID implements Method.
func (*BasicGetOK) ID() MethodID { return IDBasicGetOK }

func (m *BasicGetOK) arguments(c *codec) {
	c.longLong(&m.DeliveryTag)
	c.bits(&m.Redelivered)
	c.shortBytes(&m.Exchange)
	c.shortBytes(&m.Key)
	c.long(&m.Messages)
}

// BasicGetEmpty is basic.get-empty.
type BasicGetEmpty struct{}

// ID implements Method.
func (*BasicGetEmpty) ID() MethodID { return IDBasicGetEmpty }

func (*BasicGetEmpty) arguments(c *codec) { c.reservedShortString() }

// BasicAck is basic.ack.
type BasicAck struct {
	DeliveryTag uint64
	Multiple    bool
}

// ID implements Method.
func (*BasicAck) ID() MethodID { return IDBasicAck }

func (m *BasicAck) arguments(c *codec) {
	c.longLong(&m.DeliveryTag)
	c.bits(&m.Multiple)
}

// BasicReject is basic.reject.
type BasicReject struct {
	DeliveryTag uint64
	Requeue     bool
}

// ID implements Method.
func (*BasicReject) ID() MethodID { return IDBasicReject }

func (m *BasicReject) arguments(c *codec) {
	c.longLong(&m.DeliveryTag)
	c.bits(&m.Requeue)
}

// BasicRecoverAsync is basic.recover-async.
type BasicRecoverAsync struct {
	Requeue bool
}

// ID implements Method.
func (*BasicRecoverAsync) ID() MethodID { return IDBasicRecoverAsync }

func (m *BasicRecoverAsync) arguments(c *codec) { c.bits(&m.Requeue) }

// BasicRecover is basic.recover.
type BasicRecover struct {
	Requeue bool
}

// ID implements Method.
func (*BasicRecover) ID() MethodID { return IDBasicRecover }

func (m *BasicRecover) arguments(c *codec) { c.bits(&m.Requeue) }

// BasicRecoverOK is basic.recover-ok.
type BasicRecoverOK struct{}

// ID implements Method.
func (*BasicRecoverOK) ID() MethodID { return IDBasicRecoverOK }

func (*BasicRecoverOK) arguments(*codec) {}

// BasicNack is basic.nack.
type BasicNack struct {
	DeliveryTag uint64
	Multiple    bool
	Requeue     bool
}

// ID implements Method.
func (*BasicNack) ID() MethodID { return IDBasicNack }

func (m *BasicNack) arguments(c *codec) {
	c.longLong(&m.DeliveryTag)
	c.bits(&m.Multiple, &m.Requeue)
}
