package parser

import (
	"maps"
	"slices"
	"strings"
	"sync"

	pg_query "github.com/pganalyze/pg_query_go/v5"
)

// Keyword is a word of the grammar.
type Keyword struct {
	Word string
	// Category is U, C, T or R, as in pg_get_keywords.
	Category byte
	// IsBareLabel means that it can name a result's column without AS.
	IsBareLabel bool
}

// Keywords returns them all, in order.
var Keywords = sync.OnceValue(func() (list []Keyword) {
	categories := map[pg_query.KeywordKind]byte{
		pg_query.KeywordKind_UNRESERVED_KEYWORD: 'U', pg_query.KeywordKind_COL_NAME_KEYWORD: 'C',
		pg_query.KeywordKind_TYPE_FUNC_NAME_KEYWORD: 'T', pg_query.KeywordKind_RESERVED_KEYWORD: 'R',
	}
	for token := range maps.Keys(pg_query.Token_value) {
		word := strings.ToLower(strings.TrimSuffix(token, "_P"))
		scan, _ := pg_query.Scan(word)
		if tokens := scan.GetTokens(); len(tokens) == 1 && tokens[0].Token.String() == token &&
			categories[tokens[0].KeywordKind] != 0 {
			tree, err := pg_query.Parse("SELECT 1 " + word)
			isLabel := err == nil && tree.Stmts[0].Stmt.GetSelectStmt().TargetList[0].GetResTarget().Name == word
			list = append(list, Keyword{word, categories[tokens[0].KeywordKind], isLabel})
		}
	}
	slices.SortFunc(list, func(a, b Keyword) int { return strings.Compare(a.Word, b.Word) })
	return list
})
