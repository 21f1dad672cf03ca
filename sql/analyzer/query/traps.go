package query

// Where a pack with [extensions.Dialect.Traps] comes first, a query is likely to have been written for its engine.
// What PostgreSQL's dialect would read in another way is then refused.

import (
	"regexp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog/registry"
	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// traps returns none for a text that is stored already, or that is in a dialect.
func (a *Analyzer) traps() (none extensions.Traps) {
	if !a.isPostgres() || a.bound != nil || len(a.expanding) > 0 {
		return none
	}
	for _, pack := range a.Registry.On(a.Packs) {
		if pack.Name == registry.PostgresPack || pack.Dialect.Traps.Dialect != "" {
			return pack.Dialect.Traps
		}
	}
	return none
}

func trap(dialect, what, otherwise string) error {
	return pgerr.New(pgerr.FeatureNotSupported, "%s means something else unless pgspark.dialect is %s", what, dialect).
		WithHint("Run SET pgspark.dialect = %s. For PostgreSQL's meaning, %s.", dialect, otherwise)
}

// checkJoinTrap finds ANTI JOIN and SEMI JOIN, whose first word has been taken for an alias.
func (a *Analyzer) checkJoinTrap(n *pg.JoinExpr, left source) error {
	name := left.Items[len(left.Items)-1].Name
	isInner := n.Jointype == pg.JoinType_JOIN_INNER && (n.Quals != nil || n.UsingClause != nil)
	if (name == "anti" || name == "semi") && isInner && a.traps().Dialect != "" {
		return trap(a.traps().Dialect, strings.ToUpper(name)+" JOIN", "choose another alias")
	}
	return nil
}

func (a *Analyzer) checkSubscriptTrap(path []*pg.Node) error {
	for _, n := range path {
		index := n.GetAIndices()
		if zero := index.Uidx.GetAConst().GetIval(); zero != nil && zero.Ival == 0 && !index.IsSlice &&
			a.traps().Dialect != "" {
			return trap(a.traps().Dialect, "the subscript [0]", "count from 1")
		}
	}
	return nil
}

var doubledBackslash = regexp.MustCompile(`(^|[^\\\[])\\\\[dDwWsSbBp.|(){}\[*+?^$]`)

func (a *Analyzer) checkPatternTrap(fn *expr.Function, args []expr.Expr) error {
	if len(args) < 2 {
		return nil
	}
	literal, _ := args[1].(*expr.Const)
	if literal == nil {
		return nil
	}
	if pattern, _ := literal.Value.(string); strings.Contains(pattern, `\\`) && doubledBackslash.MatchString(pattern) {
		if traps := a.traps(); slices.Contains(traps.Patterns, fn.Name) {
			return trap(traps.Dialect, "a doubled backslash in a pattern", `write one backslash, or [\\] to match one`)
		}
	}
	return nil
}
