//go:build !linux

package wire

import "net"

// hasHungUp cannot tell here: a statement stops when it next sends something.
func hasHungUp(net.Conn) bool { return false }
