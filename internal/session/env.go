package session

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/exec"
	"github.com/pgsparkd/pgsparkd/internal/settings"
	"github.com/pgsparkd/pgsparkd/internal/storage/memtable"
	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/sql/analyzer"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// env is the session as one statement sees it. It implements [expr.Env].
type env struct {
	session *Session
	ctx     context.Context
	values  *settings.Values
	types   types.Settings
	catalog *catalog.Catalog
	started types.TimestampTZValue
}

func (s *Session) newEnv(ctx context.Context) *env {
	tx := s.begin()
	e := &env{session: s, ctx: ctx, values: s.current(), catalog: tx.catalog, started: datetime.FromTime(time.Now())}
	e.types = e.values.Types
	e.types.Now, e.types.Objects = tx.started, e
	return e
}

func (e *env) Context() context.Context              { return e.ctx }
func (e *env) Settings() *types.Settings             { return &e.types }
func (e *env) StatementTime() types.TimestampTZValue { return e.started }

func (e *env) Setting(name string) (string, error) {
	value, _, err := e.session.current().Get(name)
	return value, err
}

func (e *env) SetSetting(name string, value *string, local bool) error {
	return e.session.set(name, value, local)
}

func (e *env) TypeOf(oid uint32) *types.Type {
	for _, t := range []*types.Type{types.AnyRecord, types.RecordOf().Array()} {
		if t.OID == oid {
			return t
		}
	}
	return e.session.engine.registry.TypeOf(oid)
}

func (e *env) Session() expr.Session {
	session := e.session.identity
	for _, schema := range e.values.SearchPath {
		if schema == "$user" {
			schema = session.User
		}
		if e.catalog.HasSchema(schema) && !slices.Contains(session.Schemas, schema) {
			session.Schemas = append(session.Schemas, schema)
		}
	}
	return session
}

func (e *env) Reader(typeName string) (func(string) (types.Value, error), error) {
	text := expr.NewColumn(types.Text, "text")
	read, err := analyzer.Reader(e.names(nil), typeName, text)
	interpreter := expr.Interpreter{Env: e, Row: map[expr.ColumnID]types.Value{}}
	return func(input string) (types.Value, error) {
		interpreter.Row[text.ID] = input
		return interpreter.Eval(read)
	}, err
}

// ObjectName implements [types.Objects].
func (e *env) ObjectName(_ string, oid uint32) string {
	if t := e.TypeOf(oid); t != nil {
		return t.String()
	}
	return ""
}

// ObjectOID implements [types.Objects].
func (e *env) ObjectOID(_, name string) (uint32, error) {
	t, _, err := analyzer.LookupType(e.names(nil), name)
	if err != nil {
		return 0, pgerr.From(err).At(0)
	}
	return t.OID, nil
}

func (e *env) names(params *analyzer.Params) analyzer.Context {
	return analyzer.Context{
		Env: e, Registry: e.session.engine.registry, Catalog: e.catalog, Packs: e.values.Packs, TempSchema: e.session.tempSchema, Params: params,
		NewTable: func(fields []types.Field) plan.Source { return memtable.New(fields) },
	}
}

func (e *env) options() exec.Options {
	config := e.session.engine.config
	return exec.Options{
		Env: e, Budget: config.Budget, Threads: min(cmp.Or(e.values.Threads, config.Threads), config.Threads),
		BatchSize: e.values.BatchSize, Interpret: !e.values.Codegen,
	}
}
