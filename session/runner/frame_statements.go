package runner

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/utility"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/parser"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// Rows is the outcome of a function's statement. [Rows.Each] must be called once.
type Rows struct {
	Command command.Command
	// Fields is nil if it gives no rows.
	Fields []types.Field
	result Result
	frame  *Frame
}

// Each gives the rows, and returns how many there were, or how many were changed.
func (r *Rows) Each(push func(*vector.Batch) error) (count int64, err error) {
	defer r.frame.Sync()
	if r.result.Rows == nil {
		count, _ = strconv.ParseInt(r.result.Tag[strings.LastIndexByte(r.result.Tag, ' ')+1:], 10, 64)
		return count, nil
	}
	err = r.result.Rows(func(b *vector.Batch) error {
		count += int64(b.Len)
		return push(b)
	})
	return count, err
}

// Parse returns the statements of a text that the function has made.
func (f *Frame) Parse(sql string) ([]parser.Statement, error) {
	release, err := f.runner.ReserveFor(sql)
	if err != nil {
		return nil, err
	}
	defer release()
	return f.runner.Parse(sql)
}

// start returns a statement without a command, which shares the memory and the time limit of the client's.
func (f *Frame) start() *Statement {
	s := &Statement{env: &env{view: f.env.view}, warnings: &warnings{}, Epoch: f.runner.epoch}
	s.failure, s.types.Objects = new(error), s.env
	return s
}

func (f *Frame) prepare(parsed parser.Statement, params *command.Params, start func() *Statement) (*Statement, error) {
	s, err := f.runner.prepare(parsed, params, func() (*Statement, error) {
		var touches func(catalog.OID) bool
		if entry := f.plans.plans[planKey(parsed, params)]; entry != nil {
			touches = entry.touches
		}
		if err := f.refresh(touches, utility.ChangesRows(parsed)); err != nil {
			return nil, err
		}
		f.Sync()
		return start(), nil
	})
	if err != nil {
		return nil, err
	}
	return s, f.checkAllowed(s.Command)
}

func (f *Frame) checkAllowed(cmd command.Command) error {
	what := ""
	switch c := cmd.(type) {
	case *command.Transaction:
		return pgerr.Unsupported("%s as a statement of SQL in a function", c.Tag)
	case *command.Copy:
		if what = "COPY"; c.Path == "" {
			return pgerr.New(pgerr.FeatureNotSupported, "cannot COPY to/from client in a function")
		}
	case *command.Query:
		if c.Writes == nil && c.Locks == nil {
			return nil
		}
		what, _, _ = strings.Cut(c.Tag, " ")
		what = cmp.Or(what, "SELECT that changes or locks rows")
	case *command.Script:
		what = c.Tag
	case *command.Set:
		what = c.Tag
	case *command.Call:
		what = c.Tag
	}
	if f.readsOnly {
		return pgerr.New(pgerr.FeatureNotSupported, "%s is not allowed in a non-volatile function",
			cmp.Or(what, "this command"))
	}
	return nil
}

// Run carries out a statement. PassesControl lets a procedure that it calls end the transaction, if this one may.
func (f *Frame) Run(parsed parser.Statement, params *command.Params, passesControl bool) (*Rows, error) {
	entry := f.plans.plans[planKey(parsed, params)]
	if isDone, err := f.insertAgain(entry, params); err != nil {
		return nil, err
	} else if isDone {
		f.Sync()
		return &Rows{Command: entry.query, result: Result{Tag: "INSERT 0 1"}, frame: f}, nil
	}
	s, err := f.prepare(parsed, params, f.start)
	if err != nil {
		return nil, err
	}
	s.mayEndTransaction = passesControl && f.mayEndTransaction && f.subtransactions == 0
	rows, err := f.perform(s)
	if err == nil && entry == f.runner.cache().plans[planKey(parsed, params)] {
		f.keepInserting(entry, s)
	}
	return rows, err
}

// Perform carries out a FETCH or a CLOSE.
func (f *Frame) Perform(cmd command.Command) (*Rows, error) {
	s := f.start()
	s.Command = cmd
	return f.perform(s)
}

func (f *Frame) perform(s *Statement) (_ *Rows, err error) {
	rows := &Rows{Command: s.Command, frame: f}
	if q, isQuery := s.Command.(*command.Query); isQuery {
		rows.Fields = q.Fields
		rows.result, err = s.Execute(nil)
	} else {
		rows.result, rows.Fields, err = f.runner.owner.Perform(s)
	}
	if err != nil {
		f.Sync()
		return nil, err
	}
	return rows, nil
}

// OpenCursor gives one that has no name a new one.
func (f *Frame) OpenCursor(d *command.Declare, parsed parser.Statement, params *command.Params) error {
	r := f.runner
	if d.Name == "" {
		r.cursorNames++
		d.Name = fmt.Sprintf("<unnamed portal %d>", r.cursorNames)
	}
	defer f.Sync()
	params = new(*params)
	params.IsForCursor = true
	return r.owner.OpenCursor(f.env.ctx, d, func(ctx context.Context) (*Statement, error) {
		return f.prepare(parsed, params, func() *Statement {
			s := r.Start(ctx, nil)
			s.catalog = f.env.catalog
			return s
		})
	})
}

// Text returns the statement as it was written.
func (s *Statement) Text() string { return s.parsed.Text }

// call computes a procedure's arguments first, since only the procedure itself may end the transaction.
func (s *Statement) call(c *command.Call) (Result, error) {
	mayEnd := s.mayEndTransaction || !s.runner.InBlock()
	s.mayEndTransaction = false
	values, err := s.Evaluate(c.Call.Args)
	if err = cmp.Or(err, s.takeFailure()); err != nil {
		return Result{}, err
	}
	args := make([]expr.Expr, len(values))
	for i, value := range values {
		args[i] = &expr.Const{T: c.Call.Args[i].Type(), Value: value}
	}
	s.mayEndTransaction = mayEnd
	err = s.runner.gatherInserts(s.ctx, func() (err error) {
		values, err = s.Evaluate([]expr.Expr{c.Call.WithChildren(args)})
		return err
	})
	if err != nil || c.Fields == nil {
		return Result{Tag: c.Tag}, err
	}
	row := &vector.Batch{Len: 1}
	outputs, _ := values[0].(types.RecordValue)
	for i, field := range c.Fields {
		row.Columns = append(row.Columns, vector.Of(field.Type, nil))
		if outputs != nil {
			row.Columns[i] = vector.Of(field.Type, outputs[i])
		}
	}
	return Result{Tag: c.Tag, Rows: func(push func(*vector.Batch) error) error { return push(row) }}, nil
}
