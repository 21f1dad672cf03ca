package wire

import (
	"crypto/rand"
	"encoding/binary"
	"io"
	"strings"

	"github.com/jackc/pgproto3/v2"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// A connection's first packet starts with a protocol version or a request code.
const (
	protocol30    = 3 << 16
	cancelRequest = 1234<<16 | 5678
	sslRequest    = 1234<<16 | 5679
	gssRequest    = 1234<<16 | 5680
)

func newSecretKey() []byte {
	key := make([]byte, 4)
	_, _ = rand.Read(key) // never fails
	return key
}

// logIn takes a connection from its first byte to an open session.
func (c *conn) logIn() error {
	defer c.server.settle(c)
	parameters, err := c.readStartup()
	if err != nil {
		return err
	}
	if c.secure == nil && c.server.config.RequireTLS {
		return errNeedsTLS
	}
	if parameters["user"] == "" {
		return pgerr.New(pgerr.InvalidAuthorizationSpecification, "no user name specified in startup packet")
	}
	if parameters["database"] == "" {
		parameters["database"] = parameters["user"]
	}
	if err := c.authenticate(parameters["user"]); err != nil {
		return err
	}
	c.out.send(&pgproto3.AuthenticationOk{})
	session, err := c.server.config.Open(c.processID, parameters, link{&c.out, &c.in, c})
	if err != nil {
		return pgerr.From(err)
	}
	c.session = session
	c.out.send(&pgproto3.BackendKeyData{ProcessID: c.processID, SecretKey: binary.BigEndian.Uint32(c.secretKey)})
	c.ready()
	return nil
}

// readStartup answers the requests that may come before the start-up packet,
// and returns that packet's parameters.
func (c *conn) readStartup() (map[string]string, error) {
	answered := map[uint32]bool{}
	for {
		body, err := c.in.packet()
		if err != nil {
			return nil, err
		}
		if len(body) < 4 {
			return nil, errMalformed
		}
		switch code, rest := binary.BigEndian.Uint32(body), body[4:]; {
		case code == sslRequest && !answered[code] && c.server.config.Certificate != nil:
			answered[sslRequest], answered[gssRequest] = true, true
			if err := c.encrypt(); err != nil {
				return nil, err
			}
		case (code == sslRequest || code == gssRequest) && !answered[code]:
			answered[code] = true
			c.out.buffer = append(c.out.buffer, 'N')
			c.out.flush()
		case code == cancelRequest:
			if len(rest) >= 4 {
				c.server.cancel(binary.BigEndian.Uint32(rest), rest[4:])
			}
			return nil, io.EOF // never answered
		case code>>16 == protocol30>>16:
			parameters, options, err := parseParameters(string(rest))
			if err == nil && (code != protocol30 || len(options) > 0) {
				c.out.negotiateVersion(options)
			}
			return parameters, err
		default:
			return nil, pgerr.New(pgerr.FeatureNotSupported,
				"unsupported frontend protocol %d.%d: server supports 3.0 to 3.0", code>>16, code&0xffff)
		}
	}
}

// parseParameters reads names and values up to an empty name. Names that start
// with _pq_. ask for extensions of the protocol, and are returned apart.
func parseParameters(packet string) (parameters map[string]string, options []string, err error) {
	parameters = map[string]string{}
	for packet != "\x00" {
		name, rest, _ := strings.Cut(packet, "\x00")
		value, rest, terminated := strings.Cut(rest, "\x00")
		if name == "" || !terminated {
			return nil, nil, pgerr.New(pgerr.ProtocolViolation, "invalid startup packet layout")
		}
		if strings.HasPrefix(name, "_pq_.") {
			options = append(options, name)
		} else {
			parameters[name] = value
		}
		packet = rest
	}
	return parameters, options, nil
}

// negotiateVersion sends NegotiateProtocolVersion, which pgproto3 lacks.
func (w *writer) negotiateVersion(unknownOptions []string) {
	body := binary.BigEndian.AppendUint32(nil, protocol30)
	body = binary.BigEndian.AppendUint32(body, uint32(len(unknownOptions)))
	for _, option := range unknownOptions {
		body = append(append(body, option...), 0)
	}
	w.buffer = binary.BigEndian.AppendUint32(append(w.buffer, 'v'), uint32(4+len(body)))
	w.buffer = append(w.buffer, body...)
}
