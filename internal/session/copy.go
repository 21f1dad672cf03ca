package session

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/pgsparkd/pgsparkd/internal/storage/parquet"
	"github.com/pgsparkd/pgsparkd/sql/analyzer"
	"github.com/pgsparkd/pgsparkd/vector"
)

func (s *Session) copyFrom(p *portal, c *analyzer.Copy) (result, error) {
	if c.File != nil {
		var r result
		err := s.engine.config.Files.Read(p.ctx, c.File.Path, func(data io.Reader) (err error) {
			r, err = s.copyData(p, c, data)
			return err
		})
		return r, err
	}
	data, err := s.client.CopyIn(c.Format.Binary, c.Format.Width())
	if err != nil {
		return result{}, err
	}
	return s.copyData(p, c, data)
}

func (s *Session) copyData(p *portal, c *analyzer.Copy, data io.Reader) (result, error) {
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
	if err != nil {
		return result{}, err
	}
	count := 0
	rows := func(push func(*vector.Batch) error) error {
		return r.rows(func(b *vector.Batch) error {
			count += b.Len
			return push(b)
		})
	}
	if c.File != nil {
		err = s.copyToFile(p, c, rows)
	} else if err = s.client.CopyOut(c.Format.Binary, c.Format.Width()); err == nil {
		if err = copyLines(p, c, rows, s.client.CopyData); err == nil {
			err = s.client.CopyDone()
		}
	}
	return result{tag: fmt.Sprintf("COPY %d", count)}, err
}

func copyLines(p *portal, c *analyzer.Copy, rows func(func(*vector.Batch) error) error, send func([]byte) error) error {
	w, err := c.Format.NewWriter(p.Settings(), send)
	if err == nil {
		err = rows(w.Write)
	}
	if err != nil {
		return err
	}
	return w.Close()
}

func (s *Session) copyToFile(p *portal, c *analyzer.Copy, rows func(func(*vector.Batch) error) error) error {
	fields, err := s.fieldsOf(c.Command)
	if err != nil {
		return err
	}
	return s.engine.config.Files.Write(p.ctx, c.File.Path, !c.File.Parquet, func(file io.Writer) error {
		if c.File.Parquet {
			return parquet.Write(file, parquet.Output{Fields: fields, Compression: c.File.Compression, Settings: p.Settings(), Budget: s.engine.config.Budget}, rows)
		}
		return copyLines(p, c, rows, func(line []byte) error {
			_, err := file.Write(line)
			return err
		})
	})
}
