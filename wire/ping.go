package wire

import (
	"fmt"
	"net"
	"time"

	"github.com/jackc/pgproto3/v2"
)

// Ping checks that a server answers at an address. It does not log in, and leaves nothing in the server's log.
func Ping(address string) error {
	const patience = 3 * time.Second
	socket, err := net.DialTimeout("tcp", address, patience)
	if err != nil {
		return err
	}
	defer func() { _ = socket.Close() }()
	_ = socket.SetDeadline(time.Now().Add(patience))
	request, _ := (&pgproto3.GSSEncRequest{}).Encode(nil)
	var answer [1]byte
	if _, err = socket.Write(request); err == nil {
		_, err = socket.Read(answer[:])
	}
	if err == nil && answer[0] != 'N' {
		return fmt.Errorf("what answers at %s is not pgsparkd", address)
	}
	return err
}
