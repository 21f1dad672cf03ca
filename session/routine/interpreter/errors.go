package interpreter

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/exec"
	"github.com/pgsparkd/pgsparkd/session/runner"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plparser"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// fail takes rows out, until a block's handler takes them in again. It returns none.
func (m *machine) fail(rows []int32, err error) []int32 {
	if len(rows) > 0 && err != errTooLarge { //nolint:errorlint // it is never wrapped
		err = within(err, func(e *pgerr.Error) *pgerr.Error { return e.Within(m.place()) })
	}
	return m.throw(rows, err)
}

// throw is fail for an error that has its context.
func (m *machine) throw(rows []int32, err error) []int32 {
	for _, row := range rows {
		m.errors[row] = err
	}
	m.failed = append(m.failed, rows...)
	return rows[:0]
}

func (m *machine) failIf(rows []int32, err error) []int32 {
	if err == nil {
		return rows
	}
	return m.fail(rows, err)
}

// beforeEffects lets each block with handlers that the row is in take back what comes next.
func (m *machine) beforeEffects() (err error) {
	for i := 0; i < len(m.subtransactions) && err == nil; i++ {
		err = m.frame.Note(m.subtransactions[i])
	}
	return err
}

// guarded runs the body of a block that has handlers, and then each of those for the rows whose errors it is for.
func (m *machine) guarded(b *plparser.Block, rows []int32) []int32 {
	earlier := len(m.failed)
	if m.frame == nil {
		rows = m.run(b.Body, rows)
	} else {
		rows = m.inSubtransaction(b, rows)
	}
	if len(m.failed) == earlier {
		return rows
	}
	if cause := context.Cause(m.env.Context()); cause != nil { // a handler would have taken the rows' own errors
		for _, row := range m.failed[earlier:] {
			m.errors[row] = cause
		}
		return rows
	}
	caught := make([][]int32, len(b.Handlers))
	others := slices.DeleteFunc(m.failed[earlier:], func(row int32) bool {
		i := m.handlerFor(b, m.errors[row])
		if i >= 0 {
			caught[i] = append(caught[i], row)
		}
		return i >= 0
	})
	m.failed = m.failed[:earlier+len(others)]
	for i, some := range caught {
		if some != nil {
			rows = m.join(rows, m.handle(b, b.Handlers[i].Body, m.join(nil, some)))
		}
	}
	return rows
}

// handlerFor returns -1 if there is none. A batch that runs out of memory is run again in parts instead.
func (m *machine) handlerFor(b *plparser.Block, err error) int {
	code := pgerr.From(err).Code
	if isPanic(err) || m.n > 1 && code == pgerr.OutOfMemory {
		return -1
	}
	return slices.IndexFunc(b.Handlers, func(h plparser.Handler) bool { return h.Catches(code) })
}

func (m *machine) inSubtransaction(b *plparser.Block, rows []int32) []int32 {
	s := &runner.Subtransaction{}
	m.frame.BeginSubtransaction()
	m.subtransactions = append(m.subtransactions, s)
	rows = m.run(b.Body, rows)
	m.subtransactions = m.subtransactions[:len(m.subtransactions)-1]
	if err := m.frame.EndSubtransaction(s, m.errors[0] == nil); err != nil {
		m.errors[0] = &exec.Panic{Cause: pgerr.From(err)} // which no handler takes, since nothing was taken back
	}
	return rows
}

func (m *machine) handle(b *plparser.Block, body []plparser.Statement, rows []int32) []int32 {
	entered, outer := slices.Clone(rows), make([]error, len(rows))
	for i, row := range rows {
		outer[i], m.handling[row], m.errors[row] = m.handling[row], m.errors[row], nil
	}
	if b.State.IsUsed {
		rows = m.setEach(b.State, rows, func(row int32) string { return string(pgerr.From(m.handling[row]).Code) })
	}
	if b.Message.IsUsed {
		rows = m.setEach(b.Message, rows, func(row int32) string { return pgerr.From(m.handling[row]).Message })
	}
	rows = m.run(body, rows)
	for i, row := range entered {
		m.handling[row] = outer[i]
	}
	return rows
}

// raising is the error or the message that a RAISE makes for one row.
type raising struct {
	pgerr.Error
	condition string
	given     []string
}

func (m *machine) raise(r *plparser.Raise, rows []int32) []int32 {
	if r.Format == nil && r.Condition == "" && r.Options == nil {
		return m.raiseAgain(rows)
	}
	made := make(map[int32]*raising, len(rows))
	for _, row := range rows {
		made[row] = &raising{Error: pgerr.Error{Code: r.Code}, condition: r.Condition}
		if r.Format != nil {
			made[row].Message, made[row].given = r.Format[0], []string{"message"}
		}
	}
	for i, param := range r.Params {
		rows = m.texts(param, rows, func(row int32, text *string) {
			made[row].Message += *cmp.Or(text, new("<NULL>")) + r.Format[i+1]
		})
	}
	for _, option := range r.Options {
		problems := map[int]error{}
		rows = m.texts(option.Value, rows, func(row int32, text *string) {
			problems[int(row)] = made[row].set(option.Name, text)
		})
		rows = m.failWhere(rows, func(row int) error { return problems[row] })
	}
	if r.Level == "exception" {
		return m.failWhere(rows, func(row int) error { return made[int32(row)].finish(pgerr.RaiseException) })
	}
	code := pgerr.SuccessfulCompletion
	if r.Level == "warning" {
		code = pgerr.Warning
	}
	for _, row := range rows {
		m.frame.Notify(strings.ToUpper(r.Level), made[row].finish(code))
	}
	return rows
}

func (m *machine) raiseAgain(rows []int32) []int32 {
	for i, row := range rows {
		if err := m.handling[row]; err != nil {
			m.throw(rows[i:i+1], err)
		} else {
			m.fail(rows[i:i+1],
				pgerr.New(pgerr.NoActiveHandler, "RAISE without parameters cannot be used outside an exception handler"))
		}
	}
	return rows[:0]
}

func (r *raising) set(option string, text *string) error {
	switch {
	case text == nil:
		return pgerr.New(pgerr.NullValueNotAllowed, "RAISE statement option cannot be null")
	case slices.Contains(r.given, option), option == "errcode" && r.Code != "":
		return syntax.Error("RAISE option already specified: %s", strings.ToUpper(option))
	case option != "errcode":
		*partOf(&r.Error, option), r.given = *text, append(r.given, option)
		return nil
	}
	if r.condition, r.Code = *text, pgerr.Code(*text); plparser.IsCode(*text) {
		return nil
	}
	codes, err := plparser.CodesOf(*text)
	if err == nil {
		r.Code = codes[0]
	}
	return err
}

// partOf returns the part of an error that an option of RAISE or an item of GET STACKED DIAGNOSTICS names.
func partOf(e *pgerr.Error, name string) *string {
	switch name {
	case "message", "message_text":
		return &e.Message
	case "detail", "pg_exception_detail":
		return &e.Detail
	case "hint", "pg_exception_hint":
		return &e.Hint
	case "column", "column_name":
		return &e.Column
	case "constraint", "constraint_name":
		return &e.Constraint
	case "datatype", "pg_datatype_name":
		return &e.DataType
	case "table", "table_name":
		return &e.Table
	case "schema", "schema_name":
		return &e.Schema
	case "returned_sqlstate":
		return (*string)(&e.Code)
	}
	return &e.Where
}

func (r *raising) finish(usual pgerr.Code) *pgerr.Error {
	if r.Code == "" || r.Code == pgerr.SuccessfulCompletion {
		r.Code = usual
	}
	if !slices.Contains(r.given, "message") {
		r.Message = cmp.Or(r.condition, string(r.Code))
	}
	return &r.Error
}

func (m *machine) assert(a *plparser.Assert, rows []int32) []int32 {
	if checks, _ := m.env.Setting("plpgsql.check_asserts"); checks == "off" {
		return rows
	}
	holding, failing := m.test(a.Condition, rows)
	failure := func(text *string) error {
		return pgerr.New(pgerr.AssertFailure, "%s", *cmp.Or(text, new("assertion failed")))
	}
	if a.Message == nil {
		m.fail(failing, failure(nil))
	} else {
		m.texts(a.Message, failing, func(row int32, text *string) { m.fail([]int32{row}, failure(text)) })
	}
	return holding
}

func (m *machine) diagnostics(d *plparser.Diagnostics, rows []int32) []int32 {
	rows = m.failWhere(rows, func(row int) error {
		if d.Stacked && m.handling[row] == nil {
			return pgerr.New(pgerr.NoActiveHandler, "GET STACKED DIAGNOSTICS cannot be used outside an exception handler")
		}
		return nil
	})
	for i, item := range d.Items {
		switch item {
		case "row_count":
			m.sifted.Gather(m.valueOf(m.RowCount), rows)
			rows = m.set(d.Held, rows, &m.sifted)
		case "pg_routine_oid":
			rows = m.setTo(d.Held, rows, types.OID, int64(m.object.OID))
		case "pg_context":
			rows = m.setTo(d.Held, rows, types.Text, m.frame.Stack())
		case "pg_exception_context":
			rows = m.setEach(d.Held, rows, func(row int32) string {
				return pgerr.From(m.handling[row]).Within(m.frame.Callers()).Where
			})
		default:
			rows = m.setEach(d.Held, rows, func(row int32) string { return *partOf(pgerr.From(m.handling[row]), item) })
		}
		rows = m.assign(d.Targets[i], rows)
	}
	return rows
}
