package catalog

// Unset is the value of a limit in Settings that nothing has set.
const Unset = -1

// Overflow says what a full queue does with one more message.
type Overflow uint8

// The values of x-overflow. Their numbers are stored.
const (
	DropHead Overflow = iota
	RejectPublish
	RejectPublishDLX
)

var overflowNames = []string{"drop-head", "reject-publish", "reject-publish-dlx"}

// String returns the value as x-overflow spells it.
func (o Overflow) String() string { return enumName(overflowNames, o) }

// Locality says how far a queue prefers consumers on its leader's node.
type Locality uint8

// The values of x-locality. Their numbers are stored.
const (
	LocalityAdaptive Locality = iota
	LocalityStrict
	LocalityOff
)

var localityNames = []string{"adaptive", "strict", "off"}

// String returns the value as x-locality spells it.
func (l Locality) String() string { return enumName(localityNames, l) }

func enumName[T ~uint8](names []string, value T) string {
	if int(value) < len(names) {
		return names[value]
	}
	return "unknown"
}

// Settings is how a queue behaves: its arguments merged with its policy.
// It is comparable. A *Settings from a View is shared and must not be changed.
type Settings struct {
	// Times in milliseconds, or Unset. A ConsumerTimeout of 0 turns the timeout off.
	MessageTTL, Expires, ConsumerTimeout int64
	// Limits, or Unset. The two unacked limits are at least 1.
	MaxLength, MaxBytes, DeliveryLimit, MaxUnacked, ConsumerMaxUnacked int64

	Overflow Overflow

	DeadLetter         bool // whether DeadLetterExchange is set; "" is the default exchange
	DeadLetterExchange string
	HasDeadLetterKey   bool
	DeadLetterKey      string
	AtLeastOnce        bool

	MaxPriority  uint8 // 0 for a queue without priorities
	SingleActive bool
	AutoDelete   bool

	Locality      Locality
	LocalityBoost int64 // Unset, or at least 0
}

// DefaultSettings returns the settings of a queue with no arguments and no policy.
func DefaultSettings() Settings {
	return Settings{
		MessageTTL: Unset, Expires: Unset, ConsumerTimeout: Unset,
		MaxLength: Unset, MaxBytes: Unset, DeliveryLimit: Unset,
		MaxUnacked: Unset, ConsumerMaxUnacked: Unset, LocalityBoost: Unset,
	}
}

// AppendBinary appends the stored form, which does not record its own length. It never fails.
func (s *Settings) AppendBinary(b []byte) ([]byte, error) { return appendMessage(b, s), nil }

// UnmarshalBinary replaces s with what AppendBinary wrote. It does not keep b.
func (s *Settings) UnmarshalBinary(b []byte) error {
	*s = Settings{}
	return parseMessage(b, s)
}

func (s *Settings) fields(c *codec) {
	signed(c, 1, &s.MessageTTL)
	signed(c, 2, &s.Expires)
	signed(c, 3, &s.ConsumerTimeout)
	signed(c, 4, &s.MaxLength)
	signed(c, 5, &s.MaxBytes)
	signed(c, 6, &s.DeliveryLimit)
	signed(c, 7, &s.MaxUnacked)
	signed(c, 8, &s.ConsumerMaxUnacked)
	unsigned(c, 9, &s.Overflow)
	flag(c, 10, &s.DeadLetter)
	text(c, 11, &s.DeadLetterExchange)
	flag(c, 12, &s.HasDeadLetterKey)
	text(c, 13, &s.DeadLetterKey)
	flag(c, 14, &s.AtLeastOnce)
	unsigned(c, 15, &s.MaxPriority)
	flag(c, 16, &s.SingleActive)
	flag(c, 17, &s.AutoDelete)
	unsigned(c, 18, &s.Locality)
	signed(c, 19, &s.LocalityBoost)
}
