//go:build !linux

package link

import "net"

func avoidPacing(net.Conn) {}
