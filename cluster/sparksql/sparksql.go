// Package sparksql writes plans as Spark SQL that has the same meaning.
//
// A projection is not written where it stands. Its expressions are put in place
// of its columns, and are translated only when a filter, a key or an aggregate
// needs them. So an error is raised only for a value that is needed, as it is
// here, and what Spark cannot compute is left to the end, where it runs on the stream.
//
// This package is not API: it may change in any release.
package sparksql

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/cluster/sparkconnect"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
)

// Settings are those that the SQL rests on.
var Settings = map[string]string{
	"spark.sql.ansi.enabled":                         "true",
	"spark.sql.session.timeZone":                     "UTC",
	"spark.sql.timestampType":                        "TIMESTAMP_LTZ",
	"spark.sql.decimalOperations.allowPrecisionLoss": "false",
	"spark.sql.groupByOrdinal":                       "false",
	"spark.sql.orderByOrdinal":                       "false",
	"spark.sql.variable.substitute":                  "false",
	"spark.sql.parser.escapedStringLiterals":         "false",
	"spark.sql.parser.quotedRegexColumnNames":        "false",
	"spark.sql.files.ignoreCorruptFiles":             "false",
	"spark.sql.files.ignoreMissingFiles":             "false",
	"spark.sql.legacy.parquet.nanosAsLong":           "true", // so that the other columns of such a file can be read
	"spark.sql.parquet.datetimeRebaseModeInRead":     "CORRECTED",
	"spark.sql.parquet.int96RebaseModeInRead":        "CORRECTED",
	"spark.sql.execution.arrow.useLargeVarTypes":     "false",
	"spark.sql.execution.arrow.compression.codec":    "zstd", // since Spark holds whole partitions of a result in memory
	"spark.sql.parquet.inferTimestampNTZ.enabled":    "true",
	"spark.sql.jsonGenerator.ignoreNullFields":       "false",
}

// Table is a table as Spark reads it: by its quoted Name, or through a View that is yet to be named.
type Table struct {
	Name string
	View *sparkconnect.View
	// Columns has the SQL of each field that Spark reads as this server does.
	Columns map[string]string
}

// Options are what a translation depends on, besides the plan.
type Options struct {
	// Table says how Spark reads a scan's table, or why it does not.
	Table func(*plan.Scan) (Table, error)
	// Functions has the translations of the built-ins.
	Functions Functions
	// InUTC means that the session's time zone is Spark's.
	InUTC bool
	// AllNeeded means that every value of the result will be consumed, so that one which fails may fail at once.
	AllNeeded bool
}

// Fragment is a plan in two parts.
type Fragment struct {
	Query sparkconnect.Query
	// Out are the columns of the query's result.
	Out []*expr.Column
	// Finish returns the plan that does the rest with those.
	Finish func(result plan.Node) plan.Node
	// Kept says why there is a rest.
	Kept []string
	// Assumes means that a product of decimals is taken to fit 38 digits, though its type would allow more.
	Assumes bool
}

type translator struct {
	Options
	// remote has the columns of Spark's relations.
	remote map[expr.ColumnID]value
	ctes   map[*plan.CTE]plan.Node
	views  map[plan.Table]sparkconnect.View
	steps  int
	kept   []string
	// refusal is the first reason that was found. Once it is set, all results mean nothing.
	refusal error
	assumes bool
}

// Translate returns an error that says why, if Spark cannot compute the rows of the plan.
func Translate(root plan.Node, options Options) (*Fragment, error) {
	t := &translator{
		Options: options, remote: map[expr.ColumnID]value{}, ctes: map[*plan.CTE]plan.Node{},
		views: map[plan.Table]sparkconnect.View{},
	}
	f := t.finish(t.relation(root), root.Columns())
	for _, view := range t.views {
		f.Query.Views = append(f.Query.Views, view)
	}
	f.Kept, f.Assumes = t.kept, t.assumes
	return f, t.refusal
}

func (t *translator) refuse(format string, args ...any) value {
	if t.refusal == nil {
		t.refusal = fmt.Errorf(format, args...)
	}
	return value{}
}

// attempt reports whether a step was not refused. If it was, the caller does without it.
func (t *translator) attempt(step func()) bool {
	if t.refusal != nil {
		return false
	}
	if step(); t.refusal == nil {
		return true
	}
	t.kept, t.refusal = append(t.kept, t.refusal.Error()), nil
	return false
}

var unfitForName = regexp.MustCompile(`[^a-zA-Z0-9_]+`)

// newName returns an identifier that needs no quotes, and that nothing else in the query has.
func (t *translator) newName(like string) string {
	t.steps++
	return fmt.Sprintf("%s_%d", strings.TrimLeft(unfitForName.ReplaceAllString(like, ""), "0123456789"), t.steps)
}

// selection is a select list that is being made.
type selection struct {
	*translator
	items []string
}

// add returns the column that has the value in the relation above.
func (s *selection) add(like *expr.Column, v value) *expr.Column {
	column := expr.NewColumn(like.T, like.Name)
	v.sql, v.fails = s.named(like.Name, v.sql), false
	if v.shown != "" {
		v.shown = s.named("scale", v.shown)
	}
	s.remote[column.ID] = v
	return column
}

func (s *selection) named(like, sql string) string {
	name := s.newName(like)
	s.items = append(s.items, sql+" AS "+name)
	return name
}

func (s *selection) String() string {
	if s.items == nil {
		return "SELECT 1"
	}
	return "SELECT " + strings.Join(s.items, ", ")
}

// finish selects the columns that Spark can compute, and what the others are computed from.
func (t *translator) finish(r *relation, columns []*expr.Column) *Fragment {
	f, list := &Fragment{}, &selection{translator: t}
	fetch := func(like *expr.Column, v value) expr.Expr {
		list.named(like.Name, v.sql)
		column := expr.NewColumn(like.T, like.Name)
		if f.Out = append(f.Out, column); v.shown == "" {
			return column
		}
		list.named("scale", v.shown)
		f.Out = append(f.Out, newScaleColumn())
		return expr.NewCall(withScale, column, f.Out[len(f.Out)-1])
	}
	fetched := map[expr.ColumnID]expr.Expr{}
	here := func(e expr.Expr) expr.Expr {
		expr.EachColumn(e, func(c *expr.Column) {
			if v, isRemote := t.remote[c.ID]; isRemote && fetched[c.ID] == nil {
				fetched[c.ID] = fetch(c, v)
			}
		})
		return expr.Substitute(e, fetched)
	}
	exprs := mapped(columns, func(c *expr.Column) expr.Expr {
		e, v := r.expand(c), value{}
		if len(e.Children()) > 0 && t.attempt(func() {
			if v = t.value(e); v.fails && (!t.AllNeeded || r.pending != nil) {
				t.refuse("%s could fail on a row that is not needed", expr.Format(e))
			}
		}) {
			return fetch(c, v)
		}
		return here(e)
	})
	pending := mapped(r.pending, here)
	f.Query.SQL = strings.ReplaceAll(list.String()+r.body()+r.orderBy(), breakInName, "\n")
	if len(f.Query.SQL) > longestQuery {
		t.refuse("the plan is too large")
	}
	if pending == nil && slices.Equal(exprs, plan.AsExprs(f.Out)) {
		f.Out, f.Finish = columns, func(result plan.Node) plan.Node { return result }
		return f
	}
	f.Finish = func(result plan.Node) plan.Node {
		return &plan.Project{Input: plan.Where(result, pending...), Out: columns, Exprs: exprs}
	}
	return f
}

func mapped[T, U any](list []T, f func(T) U) (results []U) {
	for _, item := range list {
		results = append(results, f(item))
	}
	return results
}
