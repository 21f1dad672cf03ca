package postgres

import (
	"maps"
	"slices"
	"strings"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/textsearch"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/searchtypes"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

type emitRow = func(types.RecordValue) error

func injectSearchInquiries(x *ext.Extensions) {
	texts := types.Text.Array()
	x.InjectFunction(ext.Func3("ts_lexize", lexize).Signature(texts, types.RegDictionary, types.Text).
		Doc("What a dictionary makes of a word.").Example("ts_lexize('english_stem', 'stars')", "{star}"))
	injectParser(x, checkParserName)
	injectParser(x, checkParserOID)
	for _, f := range []*ext.Function{
		ext.Set3("ts_debug", explainTokens).Params("config", "document"),
		ext.Set2("ts_debug", func(c *ext.Context, document string, emit emitRow) error {
			oid, err := defaultConfig(c)
			if err != nil {
				return err
			}
			return explainTokens(c, oid, document, emit)
		}).Params("document"),
	} {
		x.InjectFunction(f.Stable().
			Column("alias", types.Text).Column("description", types.Text).Column("token", types.Text).
			Column("dictionaries", types.RegDictionary.Array()).Column("dictionary", types.RegDictionary).
			Column("lexemes", texts).Doc("Each token of a text, and what a configuration makes of it."))
	}
	for _, f := range []*ext.Function{
		ext.Set2("ts_stat", func(c *ext.Context, sql string, emit emitRow) error {
			return countLexemes(c, sql, "", emit)
		}).
			Params("query"),
		ext.Set3("ts_stat", countLexemes).Params("query", "weights"),
	} {
		x.InjectFunction(f.Volatile().
			Column("word", types.Text).Column("ndoc", types.Int4).Column("nentry", types.Int4).
			Doc("Each lexeme of the documents that a SELECT gives, with how many have it, and how often."))
	}
}

func lexize(c *ext.Context, oid int64, word string) (*types.ArrayValue, error) {
	d, err := textsearch.DictionaryOf(c.Env, uint32(oid))
	if err != nil {
		return nil, err
	}
	switch lexeme, isKnown := d.Lexeme(word); {
	case !isKnown:
		return nil, ext.ErrNull
	case lexeme == "":
		return types.NewArray(), nil
	default:
		return types.NewArray(lexeme), nil
	}
}

func checkParserName(written string) error {
	name, err := textsearch.SystemName(written)
	if err == nil && name != "default" {
		return textsearch.Missing("parser", name)
	}
	return err
}

func checkParserOID(oid types.OIDValue) error {
	if oid != textsearch.ParserOID {
		return pgerr.New(pgerr.InternalError, "cache lookup failed for text search parser %d", oid)
	}
	return nil
}

// injectParser adds the functions for one way to say which parser is meant.
func injectParser[P any](x *ext.Extensions, check func(P) error) {
	x.InjectFunction(
		ext.Set1("ts_token_type", func(parser P, emit emitRow) error {
			err := check(parser)
			for i := 1; i < len(textsearch.Kinds) && err == nil; i++ {
				err = emit(types.RecordValue{int64(i), textsearch.Kinds[i].Alias, textsearch.Kinds[i].Description})
			}
			return err
		}).Column("tokid", types.Int4).Column("alias", types.Text).Column("description", types.Text).
			Doc("The kinds of token that a parser finds."),
		ext.Set2("ts_parse", func(parser P, document string, emit emitRow) error {
			err := check(parser)
			for kind, token := range textsearch.Tokens(document) {
				if err != nil {
					break
				}
				err = emit(types.RecordValue{int64(kind), token})
			}
			return err
		}).Column("tokid", types.Int4).Column("token", types.Text).Doc("The tokens of a text."),
	)
}

func explainTokens(c *ext.Context, oid regconfig, document string, emit emitRow) error {
	config, err := oid.find(c)
	for kind, token := range textsearch.Tokens(document) {
		if err != nil {
			break
		}
		described := textsearch.Kinds[kind]
		row := types.RecordValue{described.Alias, described.Description, token, nil, nil, nil}
		var tried []types.Value
		for _, d := range config.Mapping[kind] {
			tried = append(tried, int64(d.OID))
			if lexemes, unknown := lexize(c, int64(d.OID), token); unknown == nil && row[4] == nil {
				row[4], row[5] = int64(d.OID), lexemes
			}
		}
		row[3] = types.NewArray(tried...)
		err = emit(row)
	}
	return err
}

func countLexemes(c *ext.Context, sql, letters string, emit emitRow) error {
	var weights textsearch.Weights
	for _, letter := range []byte(letters) {
		if w, isWeight := textsearch.WeightOf(letter); isWeight {
			weights = weights.With(w)
		}
	}
	type counts struct{ documents, entries int64 }
	all, bytes := map[string]*counts{}, 0
	wanted := []*types.Type{searchtypes.Vector}
	err := eachFullRow(c, sql, wanted, "ts_stat query must return one tsvector column", func(row []string) error {
		entries := tsvector(row[0]).entries()
		if weights != 0 {
			entries = entries.Filter(weights)
		}
		for _, e := range entries {
			if all[e.Lexeme] == nil {
				const entryBytes = 64
				all[strings.Clone(e.Lexeme)] = &counts{}
				bytes += len(e.Lexeme) + entryBytes
			}
			all[e.Lexeme].documents++
			all[e.Lexeme].entries += int64(max(len(e.Positions), 1))
		}
		return c.Reserve(bytes)
	})
	for _, lexeme := range slices.Backward(slices.Sorted(maps.Keys(all))) {
		if err != nil {
			break
		}
		err = emit(types.RecordValue{lexeme, all[lexeme].documents, all[lexeme].entries})
	}
	return err
}
