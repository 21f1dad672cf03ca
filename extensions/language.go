package extensions

import "github.com/pgsparkd/pgsparkd/sql/types"

// Source is a function made by CREATE FUNCTION, for the types of one call.
type Source struct {
	Name, Body string
	Params     []types.Field
	Result     *types.Type
	SetOf      bool
	Strict     bool
}

// Language makes a scalar or a set-returning function of a source. It is called
// when the function is created, and for each statement that calls it.
type Language func(Source) (*Function, error)

// InjectLanguage adds a language for CREATE FUNCTION.
func (x *Extensions) InjectLanguage(name string, language Language) {
	if x.contents.Languages == nil {
		x.contents.Languages = map[string]Language{}
	}
	x.contents.Languages[name] = language
}
