package raftlog

// The first byte of every Pebble key. doc.go describes the values.
const (
	prefixChunk  = 'c'
	prefixGroup  = 'g'
	prefixHead   = 'h'
	prefixLink   = 'l'
	prefixMeta   = 'm'
	prefixRange  = 'r'
	prefixSpace  = 's'
	prefixUsage  = 'u'
	prefixStable = 'v'
)

// The byte that follows a space's id.
const (
	sectionKeys = 'k'
	sectionPins = 'p'
)

const sectionPrefixBytes = 1 + 8 + 1

// spaceID names one generation of a group's state.
type spaceID uint64

func numberedKey(prefix byte, n uint32) []byte {
	return be.AppendUint32(append(make([]byte, 0, 32), prefix), n)
}

func chunkKey(group uint32, chunk uint64) []byte {
	return be.AppendUint64(numberedKey(prefixChunk, group), chunk)
}

func appendSection(dst []byte, space spaceID, section byte) []byte {
	return append(be.AppendUint64(append(dst, prefixSpace), uint64(space)), section)
}

func sectionBounds(space spaceID, section byte) (lower, upper []byte) {
	return appendSection(nil, space, section), appendSection(nil, space, section+1)
}

func stateKey(space spaceID, key []byte) []byte {
	return append(appendSection(make([]byte, 0, sectionPrefixBytes+len(key)), space, sectionKeys), key...)
}

func appendPinKey(dst []byte, space spaceID, index uint64, offset uint32) []byte {
	return be.AppendUint32(be.AppendUint64(appendSection(dst, space, sectionPins), index), offset)
}

// keyAfter returns the smallest key greater than key.
func keyAfter(key []byte) []byte {
	return append(append(make([]byte, 0, len(key)+1), key...), 0)
}
