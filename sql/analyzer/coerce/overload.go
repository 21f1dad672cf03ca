package coerce

import (
	"cmp"
	"slices"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Candidate is an overload laid over the arguments of a call.
type Candidate struct {
	Fn     *expr.Function
	Params []*types.Type // one for each argument
	// Places has the parameter of each argument, if they are not simply in order.
	Places []int
}

// CallShape is how a call passes its arguments.
type CallShape struct {
	Types  []*types.Type
	Names  []string // of the last arguments
	Spread bool     // the last is VARIADIC
}

// layOver returns false if the overload cannot take that many arguments, or those names.
func layOver(fn *expr.Function, call CallShape) (Candidate, bool) {
	c, n, declared := Candidate{Fn: fn}, len(call.Types), len(fn.Params)
	switch {
	case call.Spread:
		if !fn.Variadic || n != declared {
			return c, false
		}
		c.Params = slices.Clone(fn.Params)
		arrays := map[*types.Type]*types.Type{types.AnyElement: types.AnyArray, types.AnyCompatible: types.AnyCompatibleArray}
		c.Params[n-1] = cmp.Or(c.Params[n-1].Array(), arrays[c.Params[n-1]], c.Params[n-1])
		return c, true
	case len(call.Names) > 0:
		return layOverNames(fn, call)
	case n > declared && fn.Variadic:
		c.Params = append(slices.Clone(fn.Params), slices.Repeat(fn.Params[declared-1:], n-declared)...)
		return c, true
	case n > declared || n < declared-len(fn.Defaults):
		return c, false
	}
	c.Params = fn.Params[:n]
	return c, true
}

func layOverNames(fn *expr.Function, call CallShape) (Candidate, bool) {
	c, positional := Candidate{Fn: fn}, len(call.Types)-len(call.Names)
	for i := range call.Types {
		place := i
		if i >= positional {
			place = slices.Index(fn.ParamNames, call.Names[i-positional])
		}
		if place < 0 || place >= len(fn.Params) || slices.Contains(c.Places, place) {
			return c, false
		}
		c.Places, c.Params = append(c.Places, place), append(c.Params, fn.Params[place])
	}
	for place := range len(fn.Params) - len(fn.Defaults) {
		if !slices.Contains(c.Places, place) {
			return c, false
		}
	}
	return c, true
}

// Choose applies PostgreSQL's rules for overloads. It returns all that they leave: none, one or several.
func (r Rules) Choose(overloads []*expr.Function, call CallShape) []Candidate {
	var candidates []Candidate
	for _, fn := range overloads {
		if c, ok := layOver(fn, call); ok && r.accepts(c.Params, call.Types) {
			candidates = append(candidates, c)
		}
	}
	if candidates == nil {
		candidates = r.acceptedByDialect(overloads, call)
	}
	args := call.Types
	candidates = keepBest(candidates, args, func(param, arg *types.Type) bool { return isExactly(param, arg) })
	candidates = keepBest(candidates, args, func(param, arg *types.Type) bool {
		return isExactly(param, arg) || param.Preferred && param.Category == arg.Category
	})
	if len(candidates) > 1 {
		candidates = guessUnknowns(candidates, args)
	}
	if len(candidates) > 1 {
		candidates = r.assumeOneType(candidates, args)
	}
	// A variadic overload gives way to a plain one with the same parameters.
	if len(candidates) == 2 && slices.Equal(candidates[0].Params, candidates[1].Params) &&
		candidates[0].Fn.Variadic != candidates[1].Fn.Variadic {
		return slices.DeleteFunc(candidates, func(c Candidate) bool { return c.Fn.Variadic })
	}
	return candidates
}

func isExactly(param, arg *types.Type) bool {
	return param.OID == arg.OID && (param.OID != 0 || types.Same(param, arg))
}

// acceptedByDialect returns the overloads that take the arguments by their pack's own rules of coercion.
func (r Rules) acceptedByDialect(overloads []*expr.Function, call CallShape) (candidates []Candidate) {
	for _, fn := range overloads {
		c, ok := layOver(fn, call)
		coerces := r.registry.DialectOf(fn).Coerces
		if r.coerces != nil {
			coerces = r.coerces
		}
		if !ok || coerces == nil {
			continue
		}
		args := slices.Clone(call.Types)
		for i, param := range c.Params {
			if param.IsPseudo() || !coerces(args[i], param) {
				continue
			}
			if r.coerces != nil || r.casts.CanCast(args[i], param, extensions.Explicit) {
				args[i] = param
			}
		}
		if r.accepts(c.Params, args) {
			candidates = append(candidates, c)
		}
	}
	return keepBest(candidates, call.Types, func(param, arg *types.Type) bool {
		return isExactly(param, arg) || param.Preferred
	})
}

func (r Rules) accepts(params, args []*types.Type) bool {
	generic := false
	for i, param := range params {
		if (param == types.Lambda) != (args[i] == types.Lambda) {
			return false
		} else if IsPolymorphic(param) {
			generic = true
		} else if !r.CoercesTo(args[i], param) {
			return false
		}
	}
	if generic {
		_, generic = r.BindPolymorphic(params, args)
		return generic
	}
	return true
}

// keepBest keeps the candidates with the most parameters that suit their known arguments.
func keepBest(candidates []Candidate, args []*types.Type, suits func(param, arg *types.Type) bool) []Candidate {
	var best []Candidate
	most := 0
	for _, c := range candidates {
		score := 0
		for i, arg := range args {
			if arg != types.Unknown && suits(c.Params[i], arg) {
				score++
			}
		}
		if score > most {
			best, most = nil, score
		}
		if score == most {
			best = append(best, c)
		}
	}
	return best
}

// guessUnknowns takes each literal for a string if a candidate does, or else for
// the one category that all want, and prefers that category's preferred type.
func guessUnknowns(candidates []Candidate, args []*types.Type) []Candidate {
	kept := slices.Clone(candidates)
	for i, arg := range args {
		if arg != types.Unknown {
			continue
		}
		has := func(test func(*types.Type) bool) bool {
			return slices.ContainsFunc(candidates, func(c Candidate) bool { return test(c.Params[i]) })
		}
		category := types.CategoryString
		if !has(func(t *types.Type) bool { return t.Category == category }) {
			category = candidates[0].Params[i].Category
			if has(func(t *types.Type) bool { return t.Category != category }) {
				return candidates
			}
		}
		preferred := has(func(t *types.Type) bool { return t.Category == category && t.Preferred })
		kept = slices.DeleteFunc(kept, func(c Candidate) bool {
			return c.Params[i].Category != category || preferred && !c.Params[i].Preferred
		})
	}
	if len(kept) == 0 {
		return candidates
	}
	return kept
}

// assumeOneType takes the literals for the type of the other arguments, if those have just one.
func (r Rules) assumeOneType(candidates []Candidate, args []*types.Type) []Candidate {
	known := slices.DeleteFunc(slices.Clone(args), func(t *types.Type) bool { return t == types.Unknown })
	if len(known) == len(args) || len(slices.Compact(known)) != 1 {
		return candidates
	}
	assumed := slices.Repeat(known[:1], len(args))
	if kept := slices.DeleteFunc(slices.Clone(candidates), func(c Candidate) bool {
		return !r.accepts(c.Params, assumed)
	}); len(kept) == 1 {
		return kept
	}
	return candidates
}

func TypesOf(list []expr.Expr) []*types.Type {
	result := make([]*types.Type, len(list))
	for i, e := range list {
		result[i] = e.Type()
	}
	return result
}
