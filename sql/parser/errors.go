package parser

import (
	"errors"
	"regexp"
	"strings"

	cparser "github.com/pganalyze/pg_query_go/v5/parser"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// grammarCodes finds the errors of the grammar that are not syntax errors. The
// library reports only their messages. The patterns are anchored because
// messages quote the user's text.
var grammarCodes = []struct {
	code    pgerr.Code
	message *regexp.Regexp
}{
	{pgerr.FeatureNotSupported, startsWith(
		`(UNENCRYPTED PASSWORD|CREATE EXTENSION \.\.\. FROM|RECHECK) is no longer`,
		`(MATCH PARTIAL|CREATE ASSERTION is|UNIQUE predicate is) not yet`,
		`CREATE SCHEMA IF NOT EXISTS cannot`,
		`CREATE OR REPLACE CONSTRAINT TRIGGER`,
		`WITH CHECK OPTION not supported`,
		`[A-Z ]+ constraints cannot be marked`,
		`a column list with`,
		`aggregates cannot have output`,
		`an ordered-set aggregate with`,
		`current database cannot`,
	)},
	{pgerr.InvalidParameterValue, startsWith(
		`column number must`, `precision for type float`, `unrecognized (partitioning strategy|JSON encoding)`)},
	{pgerr.WindowingError, startsWith(`frame (start|end)`)},
	{pgerr.ReservedName, startsWith(`role name "\w+" is reserved`, `\w+ cannot be used as a role name`)},
	{pgerr.DuplicateObject, startsWith(`(modulus|remainder) for hash partition provided`)},
	{pgerr.CharacterNotInRepertoire, startsWith(`invalid byte sequence`)},
}

func startsWith(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(`^(` + strings.Join(patterns, "|") + `)`)
}

// withSQLState converts an error of the library.
func withSQLState(err error) *pgerr.Error {
	cause, ok := errors.AsType[*cparser.Error](err)
	if !ok {
		return pgerr.From(err)
	}
	converted := &pgerr.Error{Code: pgerr.SyntaxError, Message: cause.Message, Position: cause.Cursorpos}
	for _, known := range grammarCodes {
		if known.message.MatchString(cause.Message) {
			converted.Code = known.code
		}
	}
	// The same words are a syntax error in U&'...', which is decoded after the scanner.
	if cause.Message == "invalid Unicode escape" && cause.Filename == "scan.l" {
		converted.Code = pgerr.InvalidEscapeSequence
	}
	return converted
}
