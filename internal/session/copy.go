package session

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/pgsparkd/pgsparkd/sql/analyzer"
	"github.com/pgsparkd/pgsparkd/vector"
)

func (s *Session) copyFrom(p *portal, c *analyzer.Copy) (result, error) {
	data, err := s.client.CopyIn(c.Format.Binary, c.Format.Width())
	if err != nil {
		return result{}, err
	}
	c.Read = func(push func(*vector.Batch) error) error {
		return c.Format.Read(data, p.Settings(), s.engine.config.Threads, func(b *vector.Batch) error {
			return cmp.Or(context.Cause(p.ctx), push(b))
		})
	}
	r, err := p.modify(c.Command.(*analyzer.Modify), p.Run)
	if err == nil { // the client may still fail the statement after the marker that ends its data
		_, err = io.Copy(io.Discard, data)
	}
	return r, err
}

func (s *Session) copyTo(p *portal, c *analyzer.Copy) (r result, err error) {
	switch source := c.Command.(type) {
	case *analyzer.Query:
		r, err = s.query(p, source.Plan), p.modifyAll(source.Before, nil)
	case *analyzer.Modify:
		r, err = p.modify(source, p.Run)
	}
	if err == nil {
		err = s.client.CopyOut(c.Format.Binary, c.Format.Width())
	}
	if err != nil {
		return result{}, err
	}
	w, err := c.Format.NewWriter(p.Settings(), s.client.CopyData)
	count := 0
	if err == nil {
		err = r.rows(func(b *vector.Batch) error {
			count += b.Len
			return w.Write(b)
		})
	}
	if err == nil {
		err = cmp.Or(w.Close(), s.client.CopyDone())
	}
	return result{tag: fmt.Sprintf("COPY %d", count)}, err
}
