// Package command is the contract between analysis and the runner:
// a statement is analyzed in a [Context], and gives a [Command].
//
// This package is not API: it may change in any release.
package command

import (
	"context"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/copyformat"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/parser"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Command is what a statement asks for.
type Command interface{ isCommand() }

// Query runs a plan, which may give rows, change tables, or both.
type Query struct {
	// Identities counts the last Fields, which are only for WHERE CURRENT OF.
	Identities int
	Plan       plan.Node
	// Fields describe the columns of Plan. They are nil for a change without RETURNING.
	Fields []types.Field
	// Writes are the targets of the plan's writes, in the order in which they run.
	Writes []*catalog.WriteTarget
	// Locks are those of LOCK, and the tables of FOR UPDATE. With NoWait it is an error if one is not free.
	Locks  []LockedTable
	NoWait bool
	// Tag is set if the statement is its last write. The number of that one's rows follows it.
	Tag string
	// Reusable means that another statement may run the plan, on whatever rows its Tables then have.
	Reusable bool
	Tables   map[*catalog.Object]plan.Table
}

// LockedTable is a table that a query locks until its transaction ends.
type LockedTable struct {
	Table *catalog.Object
	Mode  TableLock
}

// TableLock says what others may not do to a table. Readers are never kept out.
type TableLock uint8

const (
	// AsRowLocker keeps out what FOR UPDATE does, and AsWriter what UPDATE does.
	AsRowLocker TableLock = iota
	AsWriter
	// KeepOutWriters may be held by several, and KeepOutAll by one.
	KeepOutWriters
	KeepOutAll
)

// Copy feeds its Query's [plan.CopyInput] from the client or a file, or sends what its Query gives.
type Copy struct {
	Query *Query
	From  bool
	// Path, if it is set, takes the client's place.
	Path string
	// Options are those of COPY TO, which are checked when it runs. AllFields are the columns that they may name.
	Options   []copyformat.Option
	AllFields []types.Field
	// Format is that of COPY FROM.
	Format *copyformat.Format
}

// Define changes the catalog.
type Define struct {
	Change catalog.Change
	// Locks are objects that a later step will redefine from what it reads of them.
	Locks             []*catalog.Object
	Notices, Warnings []*pgerr.Error
	// Outside has, for a provider's table that Change drops or renames, what has the provider do the same.
	Outside map[*catalog.Object]func(context.Context) error
}

// Fire calls the function of a statement trigger.
type Fire struct{ catalog.Firing }

// Script is steps that are each analyzed once those before them have been carried out.
// A step gives a *Define, a *Script, a *Fire, a *Query that writes or only locks, or nil.
type Script struct {
	Tag string
	// Counted means that if a step stores rows, its tag is the statement's.
	Counted bool
	// NeedsBlock means that it may run only in a transaction block, and RefusesBlock only outside one.
	NeedsBlock, RefusesBlock bool
	Steps                    []func(Context) (Command, error)
}

// Explain shows the plan of a *Query or an *Execute.
type Explain struct {
	Command                                            Command
	Analyze, Verbose, Costs, Timing, Summary, Settings bool
	// Format is text, json, xml or yaml.
	Format string
}

// Set changes settings.
type Set struct {
	Tag         string
	Assignments []Assignment
	Local       bool
}

// Assignment gives a setting the Values that were listed, or its default if there are none. No Name means all.
type Assignment struct {
	Name   string
	Values []string
	// IsJoined means that the one value is the setting's whole text.
	IsJoined bool
}

// SetConstraints says when some constraints, or all, are checked.
type SetConstraints struct {
	Constraints   []catalog.OID
	All, Deferred bool
}

// Show gives a setting, or "all".
type Show struct{ Name string }

// TransactionAction is what a [Transaction] command does.
type TransactionAction uint8

// The actions on transactions and savepoints.
const (
	Begin TransactionAction = iota
	Commit
	Rollback
	Savepoint
	Release
	RollbackTo
)

// Transaction starts or ends a transaction or a savepoint.
type Transaction struct {
	Tag       string
	Action    TransactionAction
	Savepoint string
	Chain     bool
	Modes     []Assignment
}

// Prepare names a statement.
type Prepare struct {
	Name      string
	Types     []types.Field
	Statement parser.Statement
}

// Execute runs a prepared statement.
type Execute struct {
	Name string
	// Arguments analyzes the arguments for parameters of these types.
	Arguments func([]*types.Type) ([]expr.Expr, error)
}

// Deallocate forgets a prepared statement, or all if it has no name.
type Deallocate struct{ Name string }

// Declare opens a cursor.
type Declare struct {
	Name             string
	Query            *Query
	Hold, Binary     bool
	Scroll, NoScroll bool
}

// Fetch moves a cursor by Count rows and gives those that it passes. If Single,
// it gives only the row that it stops on. If Absolute, it counts from an end.
type Fetch struct {
	Name                   string
	Count                  int64
	Single, Absolute, Move bool
}

// Close closes a cursor, or all if it has no name.
type Close struct{ Name string }

// Call runs a procedure, or the block of a DO.
type Call struct {
	Tag  string
	Call *expr.Call
	// Fields are the outputs, or nil. Places has for each the place of its argument as written, or -1.
	Fields []types.Field
	Places []int
}

// Discard drops the session's ALL, PLANS, SEQUENCES or TEMP.
type Discard struct{ What string }

func (*Query) isCommand()          {}
func (*Copy) isCommand()           {}
func (*Define) isCommand()         {}
func (*Fire) isCommand()           {}
func (*Script) isCommand()         {}
func (*Explain) isCommand()        {}
func (*Set) isCommand()            {}
func (*SetConstraints) isCommand() {}
func (*Show) isCommand()           {}
func (*Transaction) isCommand()    {}
func (*Prepare) isCommand()        {}
func (*Execute) isCommand()        {}
func (*Deallocate) isCommand()     {}
func (*Declare) isCommand()        {}
func (*Fetch) isCommand()          {}
func (*Close) isCommand()          {}
func (*Call) isCommand()           {}
func (*Discard) isCommand()        {}
