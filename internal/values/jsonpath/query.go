package jsonpath

import (
	"context"
	"errors"

	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/internal/values/jsonb"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// Options are the inputs of an evaluation other than the document.
type Options struct {
	// Variables is an object. If it is not given, every variable is null.
	Variables jsonb.Value
	// Silent hides the errors that a document can cause.
	Silent bool
	// Settings, if given, let times with and without a zone be compared.
	Settings *datetime.Settings
	// Context ends the evaluation when it is cancelled.
	Context context.Context
}

// fatalError is one that neither Silent nor a predicate hides.
type fatalError struct{ error }

func (e fatalError) Unwrap() error { return e.error }

func isFatal(err error) bool {
	_, ok := errors.AsType[fatalError](err)
	return ok
}

// errFound ends the search for a first item.
var errFound = errors.New("an item was found")

func (p *Path) evaluator(document jsonb.Value, o Options) (*evaluator, error) {
	if o.Variables != "" && o.Variables.Kind() != jsonb.KindObject {
		return nil, pgerr.New(pgerr.InvalidParameterValue, `"vars" argument is not an object`).
			WithDetail(`Jsonpath parameters should be encoded as key-value pairs of "vars" object.`)
	}
	e := &evaluator{Options: o, lax: !p.strict, tolerant: !p.strict, root: document, base: origin{value: document}, origins: 1}
	if o.Variables != "" {
		e.origins++
	}
	return e, nil
}

func (o Options) hide(err error) error {
	if o.Silent && !isFatal(err) {
		return nil
	}
	return err
}

// Query returns the items that the path finds: if silent, those before an error.
func (p *Path) Query(document jsonb.Value, o Options) ([]jsonb.Value, error) {
	e, err := p.evaluator(document, o)
	if err != nil {
		return nil, err
	}
	var found []jsonb.Value
	err = e.run(p.start, item{Value: document}, func(it item) error {
		found = append(found, it.Value)
		return nil
	})
	return found, o.hide(err)
}

// Exists reports whether the path finds an item. After a hidden error that is not known.
func (p *Path) Exists(document jsonb.Value, o Options) (exists, known bool, err error) {
	e, err := p.evaluator(document, o)
	if err != nil {
		return false, false, err
	}
	exists, err = e.exists(p.start, item{Value: document})
	return exists, err == nil, o.hide(err)
}

// Match returns the result of a path that is a predicate.
func (p *Path) Match(document jsonb.Value, o Options) (matches, known bool, err error) {
	found, err := p.Query(document, o)
	switch {
	case err != nil:
		return false, false, err
	case len(found) == 1 && (found[0].Kind() == jsonb.KindBool || found[0] == jsonb.Null):
		return found[0] == jsonb.True, found[0] != jsonb.Null, nil
	}
	return false, false, o.hide(pgerr.New(pgerr.SingletonSQLJSONItemRequired, "single boolean result is expected"))
}
