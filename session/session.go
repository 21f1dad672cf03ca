// Package session is the server's side of a client's conversation: its prepared statements, portals and cursors.
// What a statement does is left to the runner below it, and who may connect to the [Host] above it.
//
// This package is not API: it may change in any release.
package session

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/exec"
	"github.com/pgsparkd/pgsparkd/session/runner"
	"github.com/pgsparkd/pgsparkd/session/settings"
	"github.com/pgsparkd/pgsparkd/session/syscat"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/utility"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/parser"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/wire/backend"
)

// Host is the server that a session is in.
type Host interface {
	// Admit counts a connection in, or refuses it. Leave counts it out.
	Admit(c *catalog.Catalog, role *catalog.Object) error
	Leave(role catalog.OID)
	// Observe is told of each query when it has ended.
	Observe(who *expr.Session, sql string, took time.Duration, err error)
}

// Session implements [backend.Session].
type Session struct {
	host       Host
	client     backend.Client
	connection backend.Connection // nil in an embedded session
	loggedIn   catalog.OID
	activity   *syscat.Activity
	runner     *runner.Runner

	prepared map[string]*prepared
	portals  map[string]*portal
	// reported are the settings that the client was last told.
	reported *settings.Values
}

// Runner returns what runs the session's statements.
func (s *Session) Runner() *runner.Runner { return s.runner }

// observe is to be deferred.
func (s *Session) observe(sql string, began time.Time, err *error) {
	s.host.Observe(&s.runner.Identity, sql, time.Since(began), *err)
}

// prepared is a statement whose parameters' types are known.
type prepared struct {
	statement   parser.Statement // without a Node if it is empty
	params      []*types.Type
	fields      []types.Field
	command     string // the PREPARE that made it, if any
	at          time.Time
	runs        int64
	preparation *runner.Preparation
	// declared are the first parameters, as the client gave them. Unlike params, they have domains.
	declared []types.Field
}

var errTimeout = pgerr.New(pgerr.QueryCanceled, "canceling statement due to statement timeout")

func (s *Session) timed(ctx context.Context) (context.Context, context.CancelFunc) {
	if timeout := s.runner.Settings().Timeout; timeout > 0 {
		return context.WithTimeoutCause(ctx, timeout, errTimeout)
	}
	return ctx, func() {}
}

// Query implements [backend.Session].
func (s *Session) Query(ctx context.Context, sql string) (err error) {
	s.activity.Run(sql)
	defer s.observe(sql, time.Now(), &err)
	s.CloseStatement("")
	release, err := s.runner.ReserveFor(sql)
	if err != nil {
		return err
	}
	defer release()
	if hasRun, err := s.likeEarlier(ctx, sql); hasRun || err != nil {
		return err
	}
	for start := 0; ; {
		if start, err = s.queryFrom(ctx, sql, start); err != nil || start == 0 {
			return err
		}
	}
}

// queryFrom runs the statements from a byte on. If one changes the dialect, it returns where the rest start, or else 0.
func (s *Session) queryFrom(ctx context.Context, sql string, start int) (rest int, _ error) {
	text, before, dialect := sql[start:], utf8.RuneCountInString(sql[:start]), s.runner.Settings().Dialect
	if length := parser.LeadingChoice(text); length > 0 && strings.TrimSpace(text[length:]) != "" {
		text, rest = text[:length], start+length
	}
	statements, err := s.runner.Parse(text)
	switch {
	case err != nil && pgerr.From(err).Position > 0:
		return 0, pgerr.From(err).At(before + pgerr.From(err).Position)
	case err != nil:
		return 0, err
	case len(statements) == 0 && start == 0:
		return 0, s.client.EmptyQuery()
	}
	for _, statement := range statements {
		s.runner.SetSeveral(len(statements) > 1 || len(text) < len(sql))
		if err := s.simple(ctx, statement.After(before)); err != nil {
			return 0, err
		}
		if s.runner.Settings().Dialect != dialect {
			return start + statement.End, nil
		}
	}
	return rest, nil
}

func (s *Session) simple(ctx context.Context, statement parser.Statement) error {
	ctx, stop := s.timed(ctx)
	defer stop()
	p, err := s.newPortal(ctx, statement, nil)
	if err != nil {
		return err
	}
	return s.runWhole(ctx, p)
}

// likeEarlier runs a text by the plan of those that differed from it only in their integers, if there is one.
func (s *Session) likeEarlier(ctx context.Context, sql string) (hasRun bool, err error) {
	ctx, stop := s.timed(ctx)
	defer stop()
	p, own := s.blankPortal(ctx)
	err = p.during(ctx, func() (err error) {
		p.Statement, err = s.runner.PrepareLike(own, sql)
		return err
	})
	if p.Statement == nil {
		p.close()
		return false, err
	}
	s.runner.SetSeveral(false)
	p.text, p.fields = sql, p.Command.(*command.Query).Fields
	return true, s.runWhole(ctx, p)
}

func (s *Session) runWhole(ctx context.Context, p *portal) error {
	defer p.close()
	s.ClosePortal("") // the statement takes the place of the unnamed portal
	if fetch, ok := p.Command.(*command.Fetch); ok && p.fields != nil {
		p.formats = s.portals[fetch.Name].formats
	}
	if q, isQuery := p.Command.(*command.Query); isQuery && q.Fields != nil && len(q.Writes)+len(q.Locks) > 0 {
		if err := p.during(ctx, p.Claim); err != nil {
			return err
		}
		p.fields = p.Command.(*command.Query).Fields
	}
	if p.fields != nil {
		if err := s.client.Describe(describe(p.fields, p.formats)); err != nil {
			return err
		}
	}
	_, err := s.execute(ctx, p, 0)
	return err
}

// Parse implements [backend.Session].
func (s *Session) Parse(ctx context.Context, name, sql string, parameterOIDs []uint32) error {
	if name == "" {
		s.CloseStatement("") // if this one fails, Bind must not find the one before
	}
	release, err := s.runner.ReserveFor(sql)
	if err != nil {
		return err
	}
	defer release()
	ctx, stop := s.timed(ctx)
	defer stop()
	statements, err := s.runner.Parse(sql)
	if err != nil {
		return err
	}
	if len(statements) > 1 {
		return pgerr.New(pgerr.SyntaxError, "cannot insert multiple commands into a prepared statement")
	}
	declared := make([]types.Field, len(parameterOIDs))
	for i, oid := range parameterOIDs {
		if oid == 0 || oid == types.Unknown.OID {
			continue
		}
		if declared[i] = s.runner.DeclaredType(ctx, oid); declared[i].Type == nil || declared[i].Type.IsPseudo() {
			return pgerr.New(pgerr.UndefinedObject, "type with OID %d does not exist", oid)
		}
	}
	return s.prepare(ctx, name, append(slices.Clip(statements), parser.Statement{})[0], declared, "")
}

func (s *Session) prepare(
	ctx context.Context, name string, statement parser.Statement, declared []types.Field, text string,
) error {
	params := &command.Params{Preparing: true}
	for _, f := range declared {
		params.Types = append(params.Types, f.Type)
	}
	p, err := s.newPortal(ctx, statement, params)
	if err != nil {
		return err
	}
	p.close()
	if name != "" && s.prepared[name] != nil {
		return pgerr.New(pgerr.DuplicatePreparedStatement, `prepared statement "%s" already exists`, name)
	}
	s.prepared[name] = &prepared{
		statement: statement, params: params.Types, fields: p.fields, command: text,
		declared: declared, at: time.Now(), preparation: p.Preparation(),
	}
	return nil
}

func (s *Session) findPrepared(name string) (*prepared, error) {
	if p := s.prepared[name]; p != nil {
		return p, nil
	}
	return nil, pgerr.New(pgerr.InvalidSQLStatementName, `prepared statement "%s" does not exist`, name)
}

func (s *Session) findPortal(name, kind string) (*portal, error) {
	if p := s.portals[name]; p != nil {
		return p, nil
	}
	return nil, pgerr.New(pgerr.InvalidCursorName, `%s "%s" does not exist`, kind, name)
}

// renewTypes gives a prepared statement's parameters the types of the packs' present versions.
func (s *Session) renewTypes(p *prepared) {
	for i, t := range p.params {
		if now := s.runner.Registry.Load().TypeOf(t.OID); now != nil && now != t && t.OID >= types.FirstPackOID {
			p.params = slices.Clone(p.params)
			p.params[i] = now
		}
	}
}

// Bind implements [backend.Session].
func (s *Session) Bind(
	ctx context.Context, name, statement string, formats []int16, arguments [][]byte, resultFormats []int16,
) error {
	prepared, err := s.findPrepared(statement)
	if err != nil {
		return err
	}
	if len(arguments) != len(prepared.params) {
		return pgerr.New(pgerr.ProtocolViolation,
			`bind message supplies %d parameters, but prepared statement "%s" requires %d`, len(arguments), statement,
			len(prepared.params))
	}
	if s.runner.IsFailed() && (len(arguments) > 0 || !endsTransaction(prepared.statement)) {
		return runner.ErrFailedTransaction
	}
	if name != "" && s.portals[name] != nil {
		return pgerr.New(pgerr.DuplicateCursor, `cursor "%s" already exists`, name)
	}
	s.ClosePortal(name)
	defer func() {
		if s.portals[name] == nil && s.runner.IsExplicit() {
			s.portals[name] = s.portalOf(ctx, nil) // PostgreSQL is left with an empty one, until the rollback
		}
	}()
	s.renewTypes(prepared)
	values, err := decodeArguments(prepared.params, formats, arguments, s.runner.NewEnv(ctx).Settings())
	if err != nil {
		return err
	}
	if resultFormats, err = eachFormat(resultFormats, len(prepared.fields)); err != nil {
		return err
	}
	ctx, stop := s.timed(ctx)
	defer stop()
	p, err := s.bind(ctx, prepared, values)
	if err != nil {
		return err
	}
	p.name, p.formats, s.portals[name] = name, resultFormats, p
	if name != "" {
		p.created = time.Now()
	}
	return nil
}

func endsTransaction(statement parser.Statement) bool {
	return statement.Node != nil && utility.EndsTransaction(statement)
}

// DescribeStatement implements [backend.Session].
func (s *Session) DescribeStatement(name string) (parameterOIDs []uint32, columns []backend.Column, err error) {
	p, err := s.findPrepared(name)
	if err != nil {
		return nil, nil, err
	}
	if s.runner.IsFailed() && p.fields != nil {
		return nil, nil, runner.ErrFailedTransaction
	}
	for _, t := range p.params {
		parameterOIDs = append(parameterOIDs, t.WireOID())
	}
	return parameterOIDs, describe(p.fields, nil), nil
}

// DescribePortal implements [backend.Session].
func (s *Session) DescribePortal(name string) ([]backend.Column, error) {
	p, err := s.findPortal(name, "portal")
	if err != nil {
		return nil, err
	}
	if s.runner.IsFailed() && p.fields != nil {
		return nil, runner.ErrFailedTransaction
	}
	return describe(p.fields, p.formats), nil
}

// Fields returns the columns of a portal's result, or nil if it has none.
func (s *Session) Fields(portal string) []types.Field { return s.portals[portal].fields }

// Execute implements [backend.Session].
func (s *Session) Execute(ctx context.Context, name string, maxRows int) (suspended bool, err error) {
	p, err := s.findPortal(name, "portal")
	if err != nil {
		return false, err
	}
	s.activity.Run(p.text)
	defer s.observe(p.text, time.Now(), &err)
	ctx, stop := s.timed(ctx)
	defer stop()
	suspended, err = s.execute(ctx, p, maxRows)
	if !s.runner.InTransaction() && !p.held { // it has ended the transaction that it belongs to
		s.ClosePortal(name)
	}
	return suspended, err
}

// CloseStatement implements [backend.Session].
func (s *Session) CloseStatement(name string) { delete(s.prepared, name) }

// ClosePortal implements [backend.Session].
func (s *Session) ClosePortal(name string) {
	if p := s.portals[name]; p != nil {
		p.close()
		delete(s.portals, name)
	}
}

func (s *Session) closePortals(which func(*portal) bool) {
	for name, p := range s.portals {
		if which(p) {
			s.ClosePortal(name)
		}
	}
}

// Fail implements [backend.Session].
func (s *Session) Fail() { s.runner.Fail() }

// Sync implements [backend.Session].
func (s *Session) Sync() (status byte, err error) {
	err = s.runner.Finish(context.Background())
	switch {
	case s.runner.IsFailed():
		status = 'E'
	case s.runner.InTransaction():
		status = 'T'
	default:
		status = 'I'
	}
	current := s.runner.Settings()
	current.Report(s.reported, s.client.ParameterStatus)
	s.reported = current
	application, _, _ := current.Get("application_name")
	s.activity.Rest(status, application)
	s.limitIdle()
	return status, err
}

var (
	errIdleSession     = pgerr.New(pgerr.IdleSessionTimeout, "terminating connection due to idle-session timeout")
	errIdleTransaction = pgerr.New(pgerr.IdleInTransactionSessionTimeout,
		"terminating connection due to idle-in-transaction timeout")
)

// limitIdle says for how long the client may now stay silent.
func (s *Session) limitIdle() {
	switch {
	case s.connection == nil:
	case s.runner.InTransaction():
		s.connection.LimitIdle(s.reported.IdleTransactionTimeout, errIdleTransaction)
	default:
		s.connection.LimitIdle(s.reported.IdleTimeout, errIdleSession)
	}
}

// Close implements [backend.Session].
func (s *Session) Close() {
	defer s.activity.Close()
	if s.connection != nil {
		defer s.host.Leave(s.loggedIn)
	}
	s.closePortals(func(*portal) bool { return true })
	s.runner.Close()
}

// Notice implements [runner.Owner].
func (s *Session) Notice(severity string, notice *pgerr.Error) { s.client.Notice(severity, notice) }

// Logged passes on an error. Of a panic it logs the stack, and passes on only the cause.
func (s *Session) Logged(err error) error {
	if failure, ok := errors.AsType[*exec.Panic](err); ok {
		s.runner.Log.Error().Err(failure.Cause).Bytes("stack", failure.Stack).Msg("a statement panicked")
		return failure.Cause
	}
	return err
}
