package wire

import (
	"context"

	"github.com/jackc/pgproto3/v2"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/wire/backend"
)

// handler answers one message. Its error fails the statement, not the connection.
type handler func(c *conn, ctx context.Context, body []byte) error

// handlers has every type of message but Sync and Terminate.
var handlers = [256]handler{
	'Q': (*conn).query,
	'P': (*conn).parse,
	'B': (*conn).bind,
	'D': (*conn).describe,
	'E': (*conn).execute,
	'C': (*conn).close,
	'H': (*conn).flush,
	'F': (*conn).functionCall,
	// A client goes on sending COPY data until it sees that the COPY failed.
	'd': (*conn).ignore,
	'c': (*conn).ignore,
	'f': (*conn).ignore,
}

// refusal handles a message that was too long to read.
func refusal(kind byte, err error) handler {
	return func(c *conn, _ context.Context, _ []byte) error {
		if kind == 'P' || kind == 'Q' {
			c.session.CloseStatement("") // which the message may have been meant to replace
		}
		return err
	}
}

func (c *conn) query(ctx context.Context, body []byte) error {
	var m pgproto3.Query
	if err := decode(&m, body); err != nil {
		return err
	}
	return c.session.Query(ctx, m.String)
}

func (c *conn) parse(ctx context.Context, body []byte) error {
	var m pgproto3.Parse
	if err := decode(&m, body); err != nil {
		return err
	}
	if err := c.session.Parse(ctx, m.Name, m.Query, m.ParameterOIDs); err != nil {
		return err
	}
	c.out.send(&pgproto3.ParseComplete{})
	return nil
}

func (c *conn) bind(ctx context.Context, body []byte) error {
	var m pgproto3.Bind
	if err := decode(&m, body); err != nil {
		return err
	}
	err := c.session.Bind(ctx, m.DestinationPortal, m.PreparedStatement, m.ParameterFormatCodes, m.Parameters,
		m.ResultFormatCodes)
	if err != nil {
		return err
	}
	c.out.send(&pgproto3.BindComplete{})
	return nil
}

func (c *conn) describe(_ context.Context, body []byte) (err error) {
	var m pgproto3.Describe
	if err := decode(&m, body); err != nil {
		return err
	}
	var columns []backend.Column
	switch m.ObjectType {
	case 'S':
		var parameterOIDs []uint32
		if parameterOIDs, columns, err = c.session.DescribeStatement(m.Name); err != nil {
			return err
		}
		c.out.send(&pgproto3.ParameterDescription{ParameterOIDs: parameterOIDs})
	case 'P':
		if columns, err = c.session.DescribePortal(m.Name); err != nil {
			return err
		}
	default:
		return pgerr.New(pgerr.ProtocolViolation, "invalid DESCRIBE message subtype %d", m.ObjectType)
	}
	if columns == nil {
		c.out.send(&pgproto3.NoData{})
		return nil
	}
	return c.out.Describe(columns)
}

func (c *conn) execute(ctx context.Context, body []byte) error {
	var m pgproto3.Execute
	if err := decode(&m, body); err != nil {
		return err
	}
	// The count is signed, and a negative one means all rows too.
	suspended, err := c.session.Execute(ctx, m.Portal, max(0, int(int32(m.MaxRows))))
	if err == nil && suspended {
		c.out.send(&pgproto3.PortalSuspended{})
	}
	return err
}

func (c *conn) close(_ context.Context, body []byte) error {
	var m pgproto3.Close
	if err := decode(&m, body); err != nil {
		return err
	}
	switch m.ObjectType {
	case 'S':
		c.session.CloseStatement(m.Name)
	case 'P':
		c.session.ClosePortal(m.Name)
	default:
		return pgerr.New(pgerr.ProtocolViolation, "invalid CLOSE message subtype %d", m.ObjectType)
	}
	c.out.send(&pgproto3.CloseComplete{})
	return nil
}

func (c *conn) flush(context.Context, []byte) error {
	c.out.flush()
	return nil
}

func (*conn) functionCall(context.Context, []byte) error {
	return pgerr.Unsupported("the fast-path function call")
}

func (*conn) ignore(context.Context, []byte) error { return nil }
