//go:build linux

package firewall

import (
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"slices"
	"syscall"
)

// dialler returns the node that holds the other end of a connection, or -1.
func (f *Firewall) dialler(conn *net.TCPConn) int {
	inode, err := socketInode(conn.RemoteAddr().(*net.TCPAddr), conn.LocalAddr().(*net.TCPAddr))
	if err != nil {
		return -1
	}
	want := fmt.Sprintf("socket:[%d]", inode)
	return slices.IndexFunc(f.nodes, func(n Node) bool {
		dir := fmt.Sprintf("/proc/%d/fd/", n.PID())
		files, _ := os.ReadDir(dir) // A node that is down has none.
		return slices.ContainsFunc(files, func(file os.DirEntry) bool {
			target, _ := os.Readlink(dir + file.Name())
			return target == want
		})
	})
}

func canFindSockets() error {
	l, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	defer l.Close()
	_, err = socketInode(l.Addr().(*net.TCPAddr), &net.TCPAddr{})
	return err
}

// diagRequest is a netlink header and an inet_diag_req_v2: see sock_diag(7).
type diagRequest struct {
	syscall.NlMsghdr
	Family, Protocol uint8
	_                [2]byte
	States           uint32
	Ports            [4]byte
	Source, Target   [16]byte
	Interface        uint32
	Cookie           uint64
}

const (
	sockDiagByFamily = 20
	inodeOffset      = syscall.NLMSG_HDRLEN + 68 // In the inet_diag_msg that answers.
)

// socketInode asks the kernel for one socket. Reading /proc/net/tcp would walk all of the machine's.
func socketInode(local, remote *net.TCPAddr) (uint32, error) {
	fd, err := syscall.Socket(syscall.AF_NETLINK, syscall.SOCK_DGRAM|syscall.SOCK_CLOEXEC, syscall.NETLINK_INET_DIAG)
	if err != nil {
		return 0, err
	}
	defer syscall.Close(fd)
	r := diagRequest{Family: syscall.AF_INET, Protocol: syscall.IPPROTO_TCP, States: ^uint32(0), Cookie: ^uint64(0)}
	r.NlMsghdr = syscall.NlMsghdr{Len: uint32(binary.Size(r)), Type: sockDiagByFamily, Flags: syscall.NLM_F_REQUEST}
	binary.BigEndian.PutUint16(r.Ports[:], uint16(local.Port))
	binary.BigEndian.PutUint16(r.Ports[2:], uint16(remote.Port))
	copy(r.Source[:], local.IP.To4())
	copy(r.Target[:], remote.IP.To4())
	request, err := binary.Append(nil, binary.NativeEndian, r)
	if err != nil {
		return 0, err
	}
	if _, err := syscall.Write(fd, request); err != nil {
		return 0, err
	}
	reply := make([]byte, 1024)
	if _, err := syscall.Read(fd, reply); err != nil {
		return 0, err
	}
	if binary.NativeEndian.Uint16(reply[4:]) != sockDiagByFamily {
		return 0, syscall.Errno(-int32(binary.NativeEndian.Uint32(reply[syscall.NLMSG_HDRLEN:])))
	}
	return binary.NativeEndian.Uint32(reply[inodeOffset:]), nil
}
