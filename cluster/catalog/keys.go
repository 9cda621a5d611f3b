package catalog

import (
	"encoding/binary"
	"strings"
)

// keyBytes fits the key of two ordinary names, so that a look-up allocates nothing.
const keyBytes = 2 * (MaxNameBytes + 2)

// appendKey joins parts so that keys sort by their parts in turn, and the key of
// the first few parts is a prefix. A part ends with 00 00, and a zero byte
// within it is written 00 FF.
func appendKey(key []byte, parts ...string) []byte {
	for _, part := range parts {
		for {
			zero := strings.IndexByte(part, 0)
			if zero < 0 {
				break
			}
			key = append(append(key, part[:zero]...), 0, 0xff)
			part = part[zero+1:]
		}
		key = append(append(key, part...), 0, 0)
	}
	return key
}

func keyOf(parts ...string) string {
	var buf [keyBytes]byte
	return string(appendKey(buf[:0], parts...))
}

func numberKey[T ~uint32 | ~uint64](n T) string {
	return string(binary.BigEndian.AppendUint64(nil, uint64(n)))
}
