package parser

import (
	"cmp"
	"slices"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/extensions"
)

type edit struct {
	start, end int
	text       string
}

// draft is a query's text before one hook, with the edits that the hook asks for.
type draft struct {
	text   string
	tokens []extensions.Token
	edits  []edit
}

func (d *draft) Text() string { return d.text }

func (d *draft) Tokens() []extensions.Token {
	if d.tokens != nil {
		return d.tokens
	}
	scan, _ := pg_query.Scan(d.text) // parsing reports what is wrong with it
	for _, t := range scan.GetTokens() {
		if t.Token != pg_query.Token_SQL_COMMENT && t.Token != pg_query.Token_C_COMMENT {
			start, end := int(t.Start), min(int(max(t.End, t.Start)), len(d.text))
			d.tokens = append(d.tokens, extensions.Token{Text: d.text[start:end], Start: start, End: end})
		}
	}
	return d.tokens
}

func (d *draft) Replace(start, end int, text string) {
	d.edits = append(d.edits, edit{start, end, text})
}

func (d *draft) edited() string {
	slices.SortStableFunc(d.edits, func(a, b edit) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.end, b.end))
	})
	var text strings.Builder
	done := 0
	for _, e := range d.edits {
		text.WriteString(d.text[done:e.start] + e.text)
		done = e.end
	}
	return text.String() + d.text[done:]
}

// before returns the offset in the draft of one in its edited text.
func (d *draft) before(offset int) int {
	growth := 0
	for _, e := range d.edits {
		if offset < e.start+growth {
			break
		}
		if offset < e.start+growth+len(e.text) {
			return e.start
		}
		growth += len(e.text) - (e.end - e.start)
	}
	return offset - growth
}

// applyHooks returns the text to parse, and the drafts that led to it.
func applyHooks(sql string, hooks []extensions.ParserHook) (_ string, drafts []*draft) {
	d := &draft{text: sql}
	for _, hook := range hooks {
		if hook(d); d.edits != nil {
			drafts, d = append(drafts, d), &draft{text: d.edited()}
		}
	}
	return d.text, drafts
}
