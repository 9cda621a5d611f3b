package main

import (
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"strconv"
	"strings"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
)

// listenAddr is a host and port, or empty for a listener that is off.
type listenAddr string

func (a *listenAddr) UnmarshalText(text []byte) error {
	if *a = listenAddr(text); *a == "off" {
		*a = ""
		return nil
	}
	return checkHostPort(string(text))
}

func checkHostPort(addr string) error {
	_, port, err := net.SplitHostPort(addr)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return fmt.Errorf("%q is not HOST:PORT", addr)
	}
	return nil
}

// network is a range of IP addresses, or one.
type network netip.Prefix

func (n *network) UnmarshalText(text []byte) error {
	written := strings.TrimSpace(string(text))
	prefix, err := netip.ParsePrefix(written)
	if addr, addrErr := netip.ParseAddr(written); addrErr == nil {
		prefix, err = addr.Prefix(addr.BitLen())
	}
	// Peers are matched in their IPv4 form, so ::ffff:127.0.0.1 would match none.
	if err != nil || prefix.Addr().Is4In6() {
		return fmt.Errorf("%q is not an IP address or a range such as 10.0.0.0/24", text)
	}
	*n = network(prefix)
	return nil
}

// byteSize is a number of bytes, written with a unit or without.
type byteSize int64

func (b *byteSize) UnmarshalText(text []byte) error {
	n, err := humanize.ParseBytes(string(text))
	// The library drops commas, and would read 1,5GiB as 15GiB. It also rounds
	// down, and would read 0.1, meant as a share, as no limit at all.
	_, notNumber := strconv.ParseFloat(string(text), 64)
	fraction := notNumber == nil && strings.Contains(string(text), ".")
	if err != nil || n > math.MaxInt64 || fraction || strings.Contains(string(text), ",") {
		return fmt.Errorf("%q is not a size such as 512MiB or 1.5GB", text)
	}
	*b = byteSize(n)
	return nil
}

// memoryLimit is either a size or a share of the memory that the process may use.
type memoryLimit struct {
	size  byteSize
	share float64
}

func (m *memoryLimit) UnmarshalText(text []byte) error {
	*m = memoryLimit{}
	number, percent := strings.CutSuffix(string(text), "%")
	share, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if percent {
		share /= 100
	}
	if err == nil && share > 0 && share <= 1 {
		m.share = share
	} else if m.size.UnmarshalText(text) != nil || m.size == 0 {
		return fmt.Errorf("%q is neither a size such as 512MiB nor a share such as 60%%", text)
	}
	return nil
}

func (m memoryLimit) bytes() (int64, error) {
	if m.share == 0 {
		return int64(m.size), nil
	}
	total, err := memlimit.FromSystem()
	if err != nil {
		return 0, errors.New("--memory-limit: the size of this machine's memory is unknown; give a size such as 512MiB")
	}
	if confined, err := memlimit.FromCgroup(); err == nil {
		total = min(total, confined)
	}
	return int64(m.share * float64(total)), nil
}
