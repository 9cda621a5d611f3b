package wire

import "github.com/roostmq/roost/cluster/catalog/field"

// ConnectionStart is connection.start.
type ConnectionStart struct {
	VersionMajor     uint8
	VersionMinor     uint8
	ServerProperties field.Table
	Mechanisms       string
	Locales          string
}

// ID implements Method.
func (*ConnectionStart) ID() MethodID { return IDConnectionStart }

func (m *ConnectionStart) arguments(c *codec) {
	c.octet(&m.VersionMajor)
	c.octet(&m.VersionMinor)
	c.table(&m.ServerProperties)
	c.longString(&m.Mechanisms)
	c.longString(&m.Locales)
}

// ConnectionStartOK is connection.start-ok.
type ConnectionStartOK struct {
	ClientProperties field.Table
	Mechanism        string
	Response         string
	Locale           string
}

// ID implements Method.
func (*ConnectionStartOK) ID() MethodID { return IDConnectionStartOK }

func (m *ConnectionStartOK) arguments(c *codec) {
	c.table(&m.ClientProperties)
	c.shortString(&m.Mechanism)
	c.longString(&m.Response)
	c.shortString(&m.Locale)
}

// ConnectionSecure is connection.secure.
type ConnectionSecure struct {
	Challenge string
}

// ID implements Method.
func (*ConnectionSecure) ID() MethodID { return IDConnectionSecure }

func (m *ConnectionSecure) arguments(c *codec) { c.longString(&m.Challenge) }

// ConnectionSecureOK is connection.secure-ok.
type ConnectionSecureOK struct {
	Response string
}

// ID implements Method.
func (*ConnectionSecureOK) ID() MethodID { return IDConnectionSecureOK }

func (m *ConnectionSecureOK) arguments(c *codec) { c.longString(&m.Response) }

// ConnectionTune is connection.tune.
type ConnectionTune struct {
	ChannelMax uint16
	FrameMax   uint32
	Heartbeat  uint16
}

// ID implements Method.
func (*ConnectionTune) ID() MethodID { return IDConnectionTune }

func (m *ConnectionTune) arguments(c *codec) {
	c.short(&m.ChannelMax)
	c.long(&m.FrameMax)
	c.short(&m.Heartbeat)
}

// ConnectionTuneOK is connection.tune-ok.
type ConnectionTuneOK struct {
	ChannelMax uint16
	FrameMax   uint32
	Heartbeat  uint16
}

// ID implements Method.
func (*ConnectionTuneOK) ID() MethodID { return IDConnectionTuneOK }

func (m *ConnectionTuneOK) arguments(c *codec) {
	c.short(&m.ChannelMax)
	c.long(&m.FrameMax)
	c.short(&m.Heartbeat)
}

// ConnectionOpen is connection.open.
type ConnectionOpen struct {
	Vhost string
}

// ID implements Method.
func (*ConnectionOpen) ID() MethodID { return IDConnectionOpen }

func (m *ConnectionOpen) arguments(c *codec) {
	c.shortString(&m.Vhost)
	c.reservedShortString()
	c.reservedBit()
}

// ConnectionOpenOK is connection.open-ok.
type ConnectionOpenOK struct{}

// ID implements Method.
func (*ConnectionOpenOK) ID() MethodID { return IDConnectionOpenOK }

func (*ConnectionOpenOK) arguments(c *codec) { c.reservedShortString() }

// ConnectionClose is connection.close.
type ConnectionClose struct {
	Code  ReplyCode
	Text  string
	Cause MethodID // The method that failed, or 0.
}

// ID implements Method.
func (*ConnectionClose) ID() MethodID { return IDConnectionClose }

func (m *ConnectionClose) arguments(c *codec) {
	c.short((*uint16)(&m.Code))
	c.shortString(&m.Text)
	c.long((*uint32)(&m.Cause))
}

// ConnectionCloseOK is connection.close-ok.
type ConnectionCloseOK struct{}

// ID implements Method.
func (*ConnectionCloseOK) ID() MethodID { return IDConnectionCloseOK }

func (*ConnectionCloseOK) arguments(*codec) {}

// ConnectionBlocked is connection.blocked.
type ConnectionBlocked struct {
	Reason string
}

// ID implements Method.
func (*ConnectionBlocked) ID() MethodID { return IDConnectionBlocked }

func (m *ConnectionBlocked) arguments(c *codec) { c.shortString(&m.Reason) }

// ConnectionUnblocked is connection.unblocked.
type ConnectionUnblocked struct{}

// ID implements Method.
func (*ConnectionUnblocked) ID() MethodID { return IDConnectionUnblocked }

func (*ConnectionUnblocked) arguments(*codec) {}

// ConnectionUpdateSecret is connection.update-secret.
type ConnectionUpdateSecret struct {
	Secret string
	Reason string
}

// ID implements Method.
func (*ConnectionUpdateSecret) ID() MethodID { return IDConnectionUpdateSecret }

func (m *ConnectionUpdateSecret) arguments(c *codec) {
	c.longString(&m.Secret)
	c.shortString(&m.Reason)
}

// ConnectionUpdateSecretOK is connection.update-secret-ok.
type ConnectionUpdateSecretOK struct{}

// ID implements Method.
func (*ConnectionUpdateSecretOK) ID() MethodID { return IDConnectionUpdateSecretOK }

func (*ConnectionUpdateSecretOK) arguments(*codec) {}
