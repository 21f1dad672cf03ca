package server_test

import (
	"context"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/core"
	"github.com/pgsparkd/pgsparkd/extensions/postgres"
	"github.com/pgsparkd/pgsparkd/extensions/presto"
	"github.com/pgsparkd/pgsparkd/extensions/spark"
	"github.com/pgsparkd/pgsparkd/server"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// inputTypes are those that a client can send a value of, but for the ones that look names up.
func inputTypes() []*types.Type {
	list := []*types.Type{types.RecordOf(types.Field{Name: "n", Type: types.Int4},
		types.Field{Name: "words", Type: types.Text.Array()})}
	for _, t := range append(core.Pack.Load().Types, postgres.Pack.Load().Types...) {
		if t.Codec != nil && !t.IsPseudo() && t != types.Void && !strings.HasPrefix(t.Name, "reg") {
			if list = append(list, t); t.Array() != nil {
				list = append(list, t.Array())
			}
		}
	}
	return list
}

var inputSamples = []string{
	"t", "-12", "0x1F", "1_000.50e-2", "NaN", `\x00ff`, `a\001`, "2024-02-29", "Jan 8 99 BC", "J2451187",
	"23:59:60.5 +05:30", "2001-02-03T04:05:06 America/New_York", "infinity",
	"1 year 2 mons -3 days 04:05:06 ago", "P1Y2M3DT4H5M6S", "1-2 3 4:05", `{"a": [1, 2.5e3, null, "\u00e9\ud83d\ude00"]}`,
	`strict $.a[*] ? (@ > 1 && @.b like_regex "x" flag "i").size()`,
	"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "0101", "192.168.0.0/24", "::ffff:1.2.3.4", "08:00:2b:01:02:03", "[1,5)",
	`["2020-01-01",)`, "{[1,2),[4,9]}", "empty",
	`[0:1][1:1]={{1},{NULL}}`, `{"a\"b", c}`, `(1,"{a,b}")`,
}

// checkInput holds a refusal to a SQLSTATE that blames the input,
// and a value to a text that is UTF-8 and a binary form that reads back.
func checkInput(t *testing.T, of *types.Type, value types.Value, err error) {
	if err != nil {
		if pgerr.Is(err, pgerr.InternalError) {
			t.Fatalf("%s: %v", of, err)
		}
		return
	}
	text := string(of.Codec.AppendValue(nil, value, types.DefaultSettings()))
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		t.Fatalf("%s is shown as %q", of, text)
	}
	again, err := of.Codec.ParseBinaryValue(of.Codec.AppendBinaryValue(nil, value))
	if pgerr.Is(err, pgerr.InvalidTimeZoneDisplacementValue) { // as in PostgreSQL, a POSIX zone gives a timetz offsets that binary input refuses
		return
	}
	if err != nil || string(of.Codec.AppendValue(nil, again, types.DefaultSettings())) != text {
		t.Fatalf("the binary form of the %s %q reads back as %v, %v", of, text, again, err)
	}
}

func FuzzTextInput(f *testing.F) {
	for _, sample := range inputSamples {
		f.Add(sample)
		f.Add(`{"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(sample) + `"}`)
	}
	all := inputTypes()
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
			t.Skip("the session refuses it first")
		}
		for _, of := range all {
			value, err := of.Codec.ParseValue(text, types.DefaultSettings())
			checkInput(t, of, value, err)
		}
	})
}

func FuzzBinaryInput(f *testing.F) {
	all, seen := inputTypes(), map[string]bool{}
	for _, of := range all {
		for _, sample := range append(inputSamples, "{1}", `{"[1,2)"}`) {
			if value, err := of.Codec.ParseValue(sample, types.DefaultSettings()); err == nil && !seen[of.Name] {
				f.Add(of.Codec.AppendBinaryValue(nil, value))
				seen[of.Name] = true
			}
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, of := range all {
			value, err := of.Codec.ParseBinaryValue(data)
			checkInput(t, of, value, err)
		}
	})
}

// patternCalls have a pattern and an input that suit them.
var patternCalls = [][3]string{
	{
		"to_char(timestamptz '2024-02-29 13:05:06.789+02', $1) || to_char(interval '-1 year 25:00', $1) || $2",
		`FMDay, DDth "of" Mon IYYY HH12:MI:SS.US am TZH`, "",
	},
	{
		"to_timestamp($2, $1)::text || to_date($2, $1)", "FXYYYY-Mon-DD HH24:MI:SS.FF3 TZH:TZM",
		"2024-Feb-29 13:05:06.789 +02:00",
	},
	{"to_char(-1234.5, $1) || to_char(1e30::float8, $1) || to_char(12, $1) || $2", "FMS9G999D00PRth", ""},
	{"to_number($2, $1)", "L9G999D99S", " 1,234.50-"},
	{"format($1, $2::text, 7, NULL)", "%1$-*2$s %I %3$L %%", "it's"},
	{"$2::text LIKE $1 OR $2 ILIKE $1 ESCAPE '#'", `%a_\%`, "bac%"},
	{"substring($2::text SIMILAR $1::text ESCAPE '#')", `%#"[[:alpha:]]{2}#"(b|c)*`, "1aabc"},
	{`regexp_replace($2, $1, '\1', 'g') || regexp_count($2, $1)`, `(?i)(a+?)\1[^[:digit:]]\y(?=b){0,2}`, "aAx b"},
	{
		"jsonb_path_query_array($2::jsonb, $1::jsonpath)", `$.** ? (@.datetime("YYYY") < "2030".datetime("YYYY"))`,
		`{"a": ["2024", 1]}`,
	},
	{
		"presto.format_datetime(timestamp '2024-02-29 13:05', $1) || presto.parse_datetime($2, $1)",
		"EEE yyyy-MM-dd'T'HH:mm ZZ", "Thu 2024-02-29T13:05 +02:00",
	},
	{
		"presto.date_format(timestamp '2024-02-29 13:05', $1) || presto.date_parse($2, $1)", "%Y-%b-%e %r",
		"2024-Feb-29 01:05:00 PM",
	},
	{
		"spark.date_format(timestamp '2024-02-29 13:05', $1) || spark.to_timestamp($2, $1)",
		"yyyy-MM-dd[ HH:mm:ss.SSS XXX]", "2024-02-29",
	},
	{"spark.format_string($1, $2::text, 7, 1.5::float8)", "%-8s %,05d %3$.2e", "a"},
	{"spark.format_number(-1234.5::float8, $1::text) || $2", "#,##0.00;(#)", ""},
	{"spark.to_number($2, $1)", "$9,999.99MI", "$1,234.50-"},
	{"presto.regexp_extract($2, $1) || spark.regexp_replace($2, $1, '')", `(?<x>\p{L}++)\Q.\E[a-c&&[^b]]`, "ab.c"},
}

func FuzzPatterns(f *testing.F) {
	s, err := server.Embed(server.Config{Packs: []extensions.Pack{postgres.Pack, presto.Pack, spark.Pack},
		DefaultPacks: "postgres", MemoryLimit: 256 << 20})
	if err != nil {
		f.Fatal(err)
	}
	session, err := s.Open(nil)
	if err != nil {
		f.Fatal(err)
	}
	for i, call := range patternCalls {
		f.Add(uint8(i), call[1], call[2])
	}
	f.Fuzz(func(t *testing.T, which uint8, pattern, input string) {
		ctx, stop := context.WithTimeoutCause(t.Context(), 5*time.Second, pgerr.New(pgerr.QueryCanceled, "too slow"))
		defer stop()
		call := patternCalls[int(which)%len(patternCalls)][0]
		for _, err := range session.Query(ctx, "SELECT ("+call+")::text", pattern, input) {
			if pgerr.Is(err, pgerr.InternalError) || pgerr.Is(err, pgerr.UndefinedFunction) ||
				pgerr.Is(err, pgerr.IndeterminateDatatype) {
				t.Fatalf("%s: %v", call, err)
			}
		}
	})
}
