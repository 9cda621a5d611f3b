package wire

// ChannelOpen is channel.open.
type ChannelOpen struct{}

// ID implements Method.
func (*ChannelOpen) ID() MethodID { return IDChannelOpen }

func (*ChannelOpen) arguments(c *codec) { c.reservedShortString() }

// ChannelOpenOK is channel.open-ok.
type ChannelOpenOK struct{}

// ID implements Method.
func (*ChannelOpenOK) ID() MethodID { return IDChannelOpenOK }

func (*ChannelOpenOK) arguments(c *codec) { c.reservedLongString() }

// ChannelFlow is channel.flow.
type ChannelFlow struct {
	Active bool
}

// ID implements Method.
func (*ChannelFlow) ID() MethodID { return IDChannelFlow }

func (m *ChannelFlow) arguments(c *codec) { c.bits(&m.Active) }

// ChannelFlowOK is channel.flow-ok.
type ChannelFlowOK struct {
	Active bool
}

// ID implements Method.
func (*ChannelFlowOK) ID() MethodID { return IDChannelFlowOK }

func (m *ChannelFlowOK) arguments(c *codec) { c.bits(&m.Active) }

// ChannelClose is channel.close.
type ChannelClose struct {
	Code  ReplyCode
	Text  string
	Cause MethodID // The method that failed, or 0.
}

// ID implements Method.
func (*ChannelClose) ID() MethodID { return IDChannelClose }

func (m *ChannelClose) arguments(c *codec) {
	c.short((*uint16)(&m.Code))
	c.shortString(&m.Text)
	c.long((*uint32)(&m.Cause))
}

// ChannelCloseOK is channel.close-ok.
type ChannelCloseOK struct{}

// ID implements Method.
func (*ChannelCloseOK) ID() MethodID { return IDChannelCloseOK }

func (*ChannelCloseOK) arguments(*codec) {}

// AccessRequest is access.request.
type AccessRequest struct {
	Realm     string
	Exclusive bool
	Passive   bool
	Active    bool
	Write     bool
	Read      bool
}

// ID implements Method.
func (*AccessRequest) ID() MethodID { return IDAccessRequest }

func (m *AccessRequest) arguments(c *codec) {
	c.shortString(&m.Realm)
	c.bits(&m.Exclusive, &m.Passive, &m.Active, &m.Write, &m.Read)
}

// AccessRequestOK is access.request-ok.
type AccessRequestOK struct {
	Ticket uint16
}

// ID implements Method.
func (*AccessRequestOK) ID() MethodID { return IDAccessRequestOK }

func (m *AccessRequestOK) arguments(c *codec) { c.short(&m.Ticket) }

// ConfirmSelect is confirm.select.
type ConfirmSelect struct {
	NoWait bool
}

// ID implements Method.
func (*ConfirmSelect) ID() MethodID { return IDConfirmSelect }

func (m *ConfirmSelect) arguments(c *codec) { c.bits(&m.NoWait) }

// ConfirmSelectOK is confirm.select-ok.
type ConfirmSelectOK struct{}

// ID implements Method.
func (*ConfirmSelectOK) ID() MethodID { return IDConfirmSelectOK }

func (*ConfirmSelectOK) arguments(*codec) {}

// TxSelect is tx.select.
type TxSelect struct{}

// ID implements Method.
func (*TxSelect) ID() MethodID { return IDTxSelect }

func (*TxSelect) arguments(*codec) {}

// TxSelectOK is tx.select-ok.
type TxSelectOK struct{}

// ID implements Method.
func (*TxSelectOK) ID() MethodID { return IDTxSelectOK }

func (*TxSelectOK) arguments(*codec) {}

// TxCommit is tx.commit.
type TxCommit struct{}

// ID implements Method.
func (*TxCommit) ID() MethodID { return IDTxCommit }

func (*TxCommit) arguments(*codec) {}

// TxCommitOK is tx.commit-ok.
type TxCommitOK struct{}

// ID implements Method.
func (*TxCommitOK) ID() MethodID { return IDTxCommitOK }

func (*TxCommitOK) arguments(*codec) {}

// TxRollback is tx.rollback.
type TxRollback struct{}

// ID implements Method.
func (*TxRollback) ID() MethodID { return IDTxRollback }

func (*TxRollback) arguments(*codec) {}

// TxRollbackOK is tx.rollback-ok.
type TxRollbackOK struct{}

// ID implements Method.
func (*TxRollbackOK) ID() MethodID { return IDTxRollbackOK }

func (*TxRollbackOK) arguments(*codec) {}
