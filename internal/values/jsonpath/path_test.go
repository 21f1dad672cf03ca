package jsonpath

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/pgsparkd/pgsparkd/internal/values/jsonb"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

func TestLongPathIsRefused(t *testing.T) {
	_, err := Parse(strings.Repeat("(", 1e6))
	if err == nil || pgerr.From(err).Code != pgerr.StatementTooComplex {
		t.Fatalf("got %v", err)
	}
}

func TestCancellationIsNotHidden(t *testing.T) {
	path, err := Parse("$ ? (exists(@" + strings.Repeat(".**", 30) + ".absent))")
	if err != nil {
		t.Fatal(err)
	}
	document, err := jsonb.Parse(strings.Repeat("[", 30) + strings.Repeat("]", 30))
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := path.Query(document, Options{Silent: true, Context: ctx}); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
}
