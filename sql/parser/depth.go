package parser

import (
	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// maxDepth limits the estimated depth of a syntax tree. The C code recurses
// over the tree, and a stack overflow there ends the process.
const maxDepth = 1000

// Single characters are tokens under their ASCII codes.
const (
	openParen    = pg_query.Token('(')
	closeParen   = pg_query.Token(')')
	openBracket  = pg_query.Token('[')
	closeBracket = pg_query.Token(']')
	comma        = pg_query.Token(',')
	dot          = pg_query.Token('.')
	semicolon    = pg_query.Token(';')
)

func checkDepth(sql string) error {
	if len(sql) < maxDepth { // no token adds more than one level
		return nil
	}
	scan, err := pg_query.Scan(sql)
	if err != nil {
		return withSQLState(err)
	}
	if estimateDepth(scan.Tokens) > maxDepth {
		return pgerr.New(pgerr.StatementTooComplex, "statement is nested deeper than the limit of %d levels", maxDepth).
			WithHint("Each operator, join or set operation in a chain counts as a level.")
	}
	return nil
}

// frame is the text inside one pair of brackets or one CASE. It is a list of
// segments: the stretches between commas, AND, OR and WHEN, which the grammar
// keeps side by side and not one inside another.
type frame struct {
	isCase bool
	// chain counts set operators and joins, which each wrap all before them.
	chain          int
	deepestSegment int

	// Of the current segment:
	operators    int
	deepestChild int
	openBetweens int
}

func (f *frame) endSegment() {
	f.deepestSegment = max(f.deepestSegment, f.operators+f.deepestChild)
	f.operators, f.deepestChild, f.openBetweens = 0, 0, 0
}

func (f *frame) depth() int {
	return 1 + f.chain + max(f.deepestSegment, f.operators+f.deepestChild)
}

// frames is the stack of open frames. The first is the statement's own.
type frames []frame

func (s frames) top() *frame { return &s[len(s)-1] }

// close ends the innermost frame, unless it is the statement's.
func (s *frames) close() {
	if len(*s) == 1 {
		return
	}
	depth := s.top().depth()
	*s = (*s)[:len(*s)-1]
	s.top().deepestChild = max(s.top().deepestChild, depth)
}

// closeCases ends frames opened by a CASE that was only a column label.
func (s *frames) closeCases() {
	for s.top().isCase {
		s.close()
	}
}

// endStatement returns the depth of the statement and starts the next.
func (s *frames) endStatement() int {
	for len(*s) > 1 {
		s.close()
	}
	depth := s.top().depth()
	*s.top() = frame{}
	return depth
}

// estimateDepth bounds the depth of the deepest statement's tree, to within a
// small factor, without parsing it.
func estimateDepth(tokens []*pg_query.ScanToken) int {
	open, deepest := frames{{}}, 0
	var previous pg_query.Token
	for _, scanned := range tokens {
		token := scanned.Token
		if token == pg_query.Token_SQL_COMMENT || token == pg_query.Token_C_COMMENT {
			continue
		}
		if scanned.KeywordKind != pg_query.KeywordKind_NO_KEYWORD && (previous == dot || previous == pg_query.Token_AS) {
			token = pg_query.Token_IDENT
		}
		previous = token

		switch top := open.top(); token {
		case pg_query.Token_IDENT, pg_query.Token_UIDENT, pg_query.Token_PARAM, dot,
			pg_query.Token_ICONST, pg_query.Token_FCONST, pg_query.Token_SCONST,
			pg_query.Token_USCONST, pg_query.Token_BCONST, pg_query.Token_XCONST:
		case openParen, openBracket, pg_query.Token_CASE:
			open = append(open, frame{isCase: token == pg_query.Token_CASE})
		case closeParen, closeBracket:
			open.closeCases()
			open.close()
		case pg_query.Token_END_P:
			if top.isCase {
				open.close()
			}
		case pg_query.Token_UNION, pg_query.Token_INTERSECT, pg_query.Token_EXCEPT, pg_query.Token_JOIN:
			open.closeCases()
			open.top().endSegment()
			open.top().chain++
		case pg_query.Token_BETWEEN:
			top.operators++
			top.openBetweens++
		case pg_query.Token_AND:
			if top.openBetweens > 0 {
				top.openBetweens--
			} else {
				top.endSegment()
			}
		case comma, pg_query.Token_OR, pg_query.Token_WHEN:
			top.endSegment()
		case semicolon:
			deepest = max(deepest, open.endStatement())
		default:
			top.operators++
		}
	}
	return max(deepest, open.endStatement())
}
