package extensions

import (
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Dialect is how a pack's users write, where that is not how PostgreSQL reads.
type Dialect struct {
	// NestedLists makes ARRAY[ARRAY[...]] a list of lists, and lets ARRAY[] be,
	// in the arguments of the pack's functions, and everywhere if the pack comes before postgres.
	NestedLists bool
	// TypeNames are names for types, while the pack is on.
	TypeNames map[string]*types.Type
	// Coerces allows an argument a cast that PostgreSQL wants written, if no overload takes it as it is.
	Coerces func(from, to *types.Type) bool
	// Traps are refused in PostgreSQL's dialect, if the pack comes before postgres.
	Traps Traps
}

// Traps are ANTI JOIN, SEMI JOIN, the subscript [0] and a doubled backslash in a pattern.
type Traps struct {
	// Dialect names the [Parser] in which they mean what their writer is likely to want.
	Dialect string
	// Patterns are the functions whose second argument is a regular expression.
	Patterns []string
}

// InjectDialect sets the pack's dialect.
func (x *Extensions) InjectDialect(d Dialect) { x.contents.Dialect = d }

// ParserHook edits a query's text, while its pack is on, into what PostgreSQL's
// grammar takes. Error positions still point into the text as it was written.
// Nested types can be written as pgspark.list('integer'), pgspark.map('text', 'integer')
// and pgspark.struct('name', 'text', ...).
type ParserHook func(Query)

// Query is a query's text as a parser hook sees it.
type Query interface {
	Text() string
	// Tokens returns the tokens but for comments.
	// It scans the text, so a hook that can tell from Text that it has no work should not call it.
	Tokens() []Token
	// Replace puts text in the place of the bytes from start up to end.
	// Edits must not overlap; those at one place apply in order.
	Replace(start, end int, text string)
}

// Token is a part of a query's text.
type Token struct {
	// Text is as it is written, with any quotes.
	Text       string
	Start, End int
}

// InjectParserHook adds a hook. Each sees the text that those before it have made.
func (x *Extensions) InjectParserHook(hook ParserHook) {
	x.contents.ParserHooks = append(x.contents.ParserHooks, hook)
}
