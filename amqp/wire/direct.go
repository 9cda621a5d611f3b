package wire

// The methods that go with every message can be parsed and appended directly.
// Going through the Method interface would move them to the heap.

// Parse reads a payload whose PeekID is IDBasicPublish.
func (m *BasicPublish) Parse(payload []byte) error {
	c := beginRead(payload)
	m.arguments(&c)
	return c.endRead(IDBasicPublish)
}

// Append adds the method frame to dst.
func (m *BasicPublish) Append(dst []byte, channel uint16) []byte {
	c := beginWrite(dst, channel, IDBasicPublish)
	m.arguments(&c)
	return c.endWrite(len(dst))
}

// Append adds the method frame to dst.
func (m *BasicReturn) Append(dst []byte, channel uint16) []byte {
	c := beginWrite(dst, channel, IDBasicReturn)
	m.arguments(&c)
	return c.endWrite(len(dst))
}

// Append adds the method frame to dst.
func (m *BasicDeliver) Append(dst []byte, channel uint16) []byte {
	c := beginWrite(dst, channel, IDBasicDeliver)
	m.arguments(&c)
	return c.endWrite(len(dst))
}

// Append adds the method frame to dst.
func (m *BasicGetOK) Append(dst []byte, channel uint16) []byte {
	c := beginWrite(dst, channel, IDBasicGetOK)
	m.arguments(&c)
	return c.endWrite(len(dst))
}

// Parse reads a payload whose PeekID is IDBasicAck.
func (m *BasicAck) Parse(payload []byte) error {
	c := beginRead(payload)
	m.arguments(&c)
	return c.endRead(IDBasicAck)
}

// Append adds the method frame to dst.
func (m *BasicAck) Append(dst []byte, channel uint16) []byte {
	c := beginWrite(dst, channel, IDBasicAck)
	m.arguments(&c)
	return c.endWrite(len(dst))
}

// Parse reads a payload whose PeekID is IDBasicReject.
func (m *BasicReject) Parse(payload []byte) error {
	c := beginRead(payload)
	m.arguments(&c)
	return c.endRead(IDBasicReject)
}

// Parse reads a payload whose PeekID is IDBasicNack.
func (m *BasicNack) Parse(payload []byte) error {
	c := beginRead(payload)
	m.arguments(&c)
	return c.endRead(IDBasicNack)
}

// Append adds the method frame to dst.
func (m *BasicNack) Append(dst []byte, channel uint16) []byte {
	c := beginWrite(dst, channel, IDBasicNack)
	m.arguments(&c)
	return c.endWrite(len(dst))
}
