package wire

import "github.com/roostmq/roost/cluster/catalog/field"

// ExchangeDeclare is exchange.declare.
type ExchangeDeclare struct {
	Exchange   string
	Type       string
	Passive    bool
	Durable    bool
	AutoDelete bool
	Internal   bool
	NoWait     bool
	Args       field.Table
}

// ID implements Method.
func (*ExchangeDeclare) ID() MethodID { return IDExchangeDeclare }

func (m *ExchangeDeclare) arguments(c *codec) {
	c.reservedShort()
	c.shortString(&m.Exchange)
	c.shortString(&m.Type)
	c.bits(&m.Passive, &m.Durable, &m.AutoDelete, &m.Internal, &m.NoWait)
	c.table(&m.Args)
}

// ExchangeDeclareOK is exchange.declare-ok.
type ExchangeDeclareOK struct{}

// ID implements Method.
func (*ExchangeDeclareOK) ID() MethodID { return IDExchangeDeclareOK }

func (*ExchangeDeclareOK) arguments(*codec) {}

// ExchangeDelete is exchange.delete.
type ExchangeDelete struct {
	Exchange string
	IfUnused bool
	NoWait   bool
}

// ID implements Method.
func (*ExchangeDelete) ID() MethodID { return IDExchangeDelete }

func (m *ExchangeDelete) arguments(c *codec) {
	c.reservedShort()
	c.shortString(&m.Exchange)
	c.bits(&m.IfUnused, &m.NoWait)
}

// ExchangeDeleteOK is exchange.delete-ok.
type ExchangeDeleteOK struct{}

// ID implements Method.
func (*ExchangeDeleteOK) ID() MethodID { return IDExchangeDeleteOK }

func (*ExchangeDeleteOK) arguments(*codec) {}

// ExchangeBind is exchange.bind.
type ExchangeBind struct {
	Destination string
	Source      string
	Key         string
	NoWait      bool
	Args        field.Table
}

// ID implements Method.
func (*ExchangeBind) ID() MethodID { return IDExchangeBind }

func (m *ExchangeBind) arguments(c *codec) {
	c.reservedShort()
	c.shortString(&m.Destination)
	c.shortString(&m.Source)
	c.shortString(&m.Key)
	c.bits(&m.NoWait)
	c.table(&m.Args)
}

// ExchangeBindOK is exchange.bind-ok.
type ExchangeBindOK struct{}

// ID implements Method.
func (*ExchangeBindOK) ID() MethodID { return IDExchangeBindOK }

func (*ExchangeBindOK) arguments(*codec) {}

// ExchangeUnbind is exchange.unbind.
type ExchangeUnbind struct {
	Destination string
	Source      string
	Key         string
	NoWait      bool
	Args        field.Table
}

// ID implements Method.
func (*ExchangeUnbind) ID() MethodID { return IDExchangeUnbind }

func (m *ExchangeUnbind) arguments(c *codec) {
	c.reservedShort()
	c.shortString(&m.Destination)
	c.shortString(&m.Source)
	c.shortString(&m.Key)
	c.bits(&m.NoWait)
	c.table(&m.Args)
}

// ExchangeUnbindOK is exchange.unbind-ok.
type ExchangeUnbindOK struct{}

// ID implements Method.
func (*ExchangeUnbindOK) ID() MethodID { return IDExchangeUnbindOK }

func (*ExchangeUnbindOK) arguments(*codec) {}
