package core

import (
	"context"
	"runtime"
	"slices"
	"strings"
	"time"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/simd"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func injectSystem(x *ext.Extensions) {
	x.InjectFunction(
		sessionName("session_user", func(s expr.Session) []string { return []string{s.SessionUser} }).
			Doc("The role that logged in.").Example("session_user", "postgres"),
		sessionName("current_user", func(s expr.Session) []string { return []string{s.User} }).
			Doc("The role whose privileges count.").Example("current_user", "postgres"),
		sessionName("current_database", func(s expr.Session) []string { return []string{s.Database} }).
			Doc("The database that the client asked for.").Example("current_database() = current_catalog", "t"),
		sessionName("current_schema", func(s expr.Session) []string { return s.Schemas }).
			Doc("The first schema of the search path that exists.").Example("current_schema()", "public"),
		ext.Func2("current_schemas", currentSchemas).Signature(types.Name.Array(), types.Bool).Stable().
			Doc("The schemas of the search path, with the implicit ones if asked.").
			Example("current_schemas(true)", "{pg_catalog,public}"),
		ext.Func1("pg_backend_pid", func(c *ext.Context) (int32, error) { return int32(c.Session().ProcessID), nil }).Stable().
			Doc("The session's number.").Example("pg_backend_pid() > 0", "t"),
		ext.Func1("version", func(c *ext.Context) (string, error) {
			version, err := c.Setting("server_version")
			return "PostgreSQL " + version + " on " + runtime.GOARCH + "-" + runtime.GOOS + ", pgsparkd, 64-bit", err
		}).Stable().Doc("The server's version.").Example("version() LIKE 'PostgreSQL 16.%'", "t"),
		ext.Func3("current_setting", currentSetting).Defaults("false").SeesEffects().
			Doc("A setting's value. If it may be missing, NULL is not an error.").Example("current_setting('timezone')", "UTC"),
		ext.Func4("set_config", setConfig).HasEffects().
			Doc("Changes a setting, for the session or the transaction.").Example("set_config('app.user', 'ada', true)", "ada"),
		ext.Func2("pg_sleep", sleep).Signature(types.Void, types.Float8).Volatile().
			Doc("Waits for some seconds.").Example("pg_sleep(0)", ""),
		ext.Builder("pg_sleep_for", func(b expr.Binder, args []expr.Expr) (expr.Expr, error) { return sleepFor(b, args[0]) }).
			Signature(types.Void, types.Interval).Volatile().Doc("Waits for an interval.").Example("pg_sleep_for('0')", ""),
		ext.Builder("pg_sleep_until", sleepUntil).Signature(types.Void, types.TimestampTZ).Volatile().
			Doc("Waits until a moment.").Example("pg_sleep_until('2001-01-01')", ""),
		ext.Func1("num_nulls", func(values ext.Rest) (int32, error) { return countNulls(values, true) }).
			Doc("How many of the arguments are NULL.").Example("num_nulls(1, NULL, 2)", "1"),
		ext.Func1("num_nonnulls", func(values ext.Rest) (int32, error) { return countNulls(values, false) }).
			Doc("How many of the arguments are not NULL.").Example("num_nonnulls(1, NULL, 2)", "2"))
	injectTypeInquiries(x)
	injectSequences(x)
	injectEnums(x)
}

func sessionName(name string, get func(expr.Session) []string) *ext.Function {
	return ext.Func1(name, func(c *ext.Context) (string, error) {
		if names := get(c.Session()); len(names) > 0 {
			return names[0], nil
		}
		return "", ext.ErrNull
	}).Signature(types.Name).Stable().Infallible()
}

func currentSchemas(c *ext.Context, implicit bool) ([]string, error) {
	schemas := c.Session().Schemas
	if implicit && !slices.Contains(schemas, "pg_catalog") {
		return append([]string{"pg_catalog"}, schemas...), nil
	}
	return schemas, nil
}

func currentSetting(c *ext.Context, name string, missingOK bool) (string, error) {
	value, err := c.Setting(name)
	if err != nil && missingOK {
		return "", ext.ErrNull
	}
	return value, err
}

func setConfig(c *ext.Context, name, value ext.Nullable[string], local ext.Nullable[bool]) (string, error) {
	if !name.Valid {
		return "", pgerr.New(pgerr.NullValueNotAllowed, "SET requires parameter name")
	}
	var to *string
	if value.Valid {
		to = new(strings.Clone(value.Value))
	}
	if err := c.SetSetting(strings.Clone(name.Value), to, local.Valid && local.Value); err != nil {
		return "", err
	}
	return c.Setting(name.Value)
}

func sleep(c *ext.Context, seconds float64) (string, error) {
	const longest = 1e9
	select {
	case <-c.Context().Done():
		return "", context.Cause(c.Context())
	case <-time.After(time.Duration(min(seconds, longest) * float64(time.Second))):
		return "", nil
	}
}

func sleepFor(b expr.Binder, interval expr.Expr) (expr.Expr, error) {
	seconds, err := b.Call("date_part", &expr.Const{T: types.Text, Value: "epoch"}, interval)
	if err != nil {
		return nil, err
	}
	return b.Call("pg_sleep", seconds)
}

func sleepUntil(b expr.Binder, args []expr.Expr) (expr.Expr, error) {
	left, err := b.Call("clock_timestamp")
	if err == nil {
		left, err = b.Operator("-", args[0], left)
	}
	if err != nil {
		return nil, err
	}
	return sleepFor(b, left)
}

func countNulls(values ext.Rest, null bool) (count int32, err error) {
	if values.IsNull() {
		return 0, ext.ErrNull
	}
	for i := range values.Len() {
		count += int32(simd.Bit(values.At(i).IsNull() == null))
	}
	return count, nil
}
