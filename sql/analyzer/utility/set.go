// Package utility analyzes the statements about the session itself: settings, transactions, prepared statements and cursors.
//
// This package is not API: it may change in any release.
package utility

import (
	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
)

func Set(a *query.Analyzer, n *pg.VariableSetStmt) (command.Command, error) {
	set := &command.Set{Tag: "SET", Local: n.IsLocal, Assignments: []command.Assignment{{Name: n.Name}}}
	switch n.Kind {
	case pg.VariableSetKind_VAR_RESET, pg.VariableSetKind_VAR_RESET_ALL:
		set.Tag = "RESET"
	case pg.VariableSetKind_VAR_SET_CURRENT:
		value, err := a.Env.Setting(n.Name)
		set.Assignments[0].Values, set.Assignments[0].IsJoined = []string{value}, true
		return set, err
	case pg.VariableSetKind_VAR_SET_MULTI:
		switch n.Name {
		case "TRANSACTION":
			set.Assignments, set.Local = transactionModes(n.Args, ""), true
		case "SESSION CHARACTERISTICS":
			set.Assignments = transactionModes(n.Args, "default_")
		default:
			return nil, pgerr.Unsupported("SET %s", n.Name)
		}
	case pg.VariableSetKind_VAR_SET_VALUE:
		for _, arg := range n.Args {
			value := syntax.ConstantText(arg.GetAConst())
			if cast := arg.GetTypeCast(); cast != nil { // SET TIME ZONE INTERVAL
				value = "INTERVAL '" + syntax.ConstantText(cast.Arg.GetAConst()) + "'"
			}
			set.Assignments[0].Values = append(set.Assignments[0].Values, value)
		}
	}
	return set, nil
}

func transactionModes(options []*pg.Node, prefix string) (modes []command.Assignment) {
	for _, option := range options {
		modes = append(modes, command.Assignment{Name: prefix + option.GetDefElem().Defname,
			Values: []string{syntax.OptionText(option.GetDefElem())}})
	}
	return modes
}
