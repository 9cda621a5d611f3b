//go:build linux

package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	roundTrip = 5 * time.Millisecond
	// mtu is near loopback's, so that carrying packets costs little.
	mtu = 65000
	// inFlight is how many packets may be on their way to a host. More are dropped.
	inFlight = 8192
)

// network is the delayed one. Host i has the address farIP(i), and the last host is this process.
type network [nodes + 1]struct {
	device  *os.File
	arrives chan packet
}

type packet struct {
	data []byte
	due  time.Time
}

// The addresses are from the range set aside for benchmarks.
func farIP(host int) string  { return fmt.Sprintf("198.18.0.%d", host+1) }
func nearIP(node int) string { return fmt.Sprintf("198.19.%d.2", node) }

// newNetwork returns a process id in each node's namespace.
func newNetwork() (pids []int, err error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&net.FlagUp != 0 }) {
		return nil, errors.New("this must run in a new network namespace")
	}
	var n network
	for i := range n {
		far, pid := "far"+strconv.Itoa(i), os.Getpid()
		n[i].arrives = make(chan packet, inFlight)
		if n[i].device, err = openTun(far); err != nil {
			return nil, fmt.Errorf("make a tun device: %w", err)
		}
		if i < nodes {
			if pid, err = newNode(i, far); err != nil {
				return nil, err
			}
			pids = append(pids, pid)
		}
		if err := ip(pid, "link set lo up\naddress add %s/24 dev %s\nlink set %[2]s mtu %d up", farIP(i), far, mtu); err != nil {
			return nil, err
		}
	}
	for i := range n {
		go n.route(i)
		go n.deliver(i)
	}
	return pids, nil
}

// newNode makes a namespace with the device far, and a direct link for clients.
func newNode(i int, far string) (pid int, err error) {
	holder := exec.Command("cat") // It ends when this process closes its input by ending.
	holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if _, err := holder.StdinPipe(); err != nil {
		return 0, err
	}
	if err := holder.Start(); err != nil {
		return 0, err
	}
	go func() { _ = holder.Wait() }() // Keeps the pipe from the collector.
	pid = holder.Process.Pid
	return pid, errors.Join(
		ip(os.Getpid(), "link set %s netns %d", far, pid),
		ip(os.Getpid(), "link add near%d type veth peer name near netns %d\naddress add 198.19.%[1]d.1/24 dev near%[1]d\nlink set near%[1]d up", i, pid),
		ip(pid, "address add %s/24 dev near\nlink set near up", nearIP(i)),
	)
}

// ip runs lines of ip commands in a process's namespace.
func ip(pid int, format string, args ...any) error {
	lines := fmt.Sprintf(format, args...)
	out, err := exec.Command("nsenter", "--net", "--target", strconv.Itoa(pid), "sh", "-c", `echo "$0" | ip -batch -`, lines).CombinedOutput()
	if err != nil {
		return fmt.Errorf("ip %q: %w: %s", lines, err, out)
	}
	return nil
}

func openTun(name string) (*os.File, error) {
	request, err := unix.NewIfreq(name)
	if err != nil {
		return nil, err
	}
	request.SetUint16(unix.IFF_TUN | unix.IFF_NO_PI)
	fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), unix.IoctlIfreq(fd, unix.TUNSETIFF, request)
}

// route sends what a host writes on its way, by the last byte of the IPv4 destination.
func (n *network) route(from int) {
	const version, destinationEnd = 4, 20
	buffer := make([]byte, mtu)
	for {
		size, err := n[from].device.Read(buffer)
		if err != nil {
			return
		}
		to := int(buffer[destinationEnd-1]) - 1
		if size < destinationEnd || buffer[0]>>4 != version || to < 0 || to >= len(n) {
			continue
		}
		select {
		case n[to].arrives <- packet{slices.Clone(buffer[:size]), time.Now().Add(roundTrip / 2)}:
		default:
		}
	}
}

func (n *network) deliver(to int) {
	for p := range n[to].arrives {
		// An idle Go program's timers are good only to a millisecond.
		for wait := time.Until(p.due); wait > 0; wait = time.Until(p.due) {
			_ = unix.Nanosleep(new(unix.NsecToTimespec(wait.Nanoseconds())), nil)
		}
		_, _ = n[to].device.Write(p.data) // A network may lose a packet.
	}
}

// measureRoundTrip is the median time of a TCP handshake with a port on the delayed network.
func measureRoundTrip(addr string) (time.Duration, error) {
	times := make([]time.Duration, 21)
	for i := range times {
		began := time.Now()
		conn, err := net.DialTimeout("tcp", addr, 5*time.Second)
		if err != nil {
			return 0, err
		}
		times[i] = time.Since(began)
		conn.Close()
	}
	slices.Sort(times)
	return times[len(times)/2], nil
}
