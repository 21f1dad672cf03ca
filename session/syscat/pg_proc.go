package syscat

import (
	"cmp"
	"slices"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// routine is a row of pg_proc. It has an object or a builtin, unless it is a type's input or output function.
type routine struct {
	oid, result, variadic catalog.OID
	schema, name          string
	kind, volatility      byte
	params                []parameter
	setOf, strict         bool
	language, source      string
	comment               string
	object                *catalog.Object
	builtin               *expr.Function
	// hints and settings are those of a routine made with SQL.
	hints    catalog.PlannerHints
	settings []string
}

type parameter struct {
	name string
	// mode is i, o, b (both), v (variadic) or t (a column of RETURNS TABLE).
	mode    byte
	typeOID catalog.OID
	initial *catalog.Text
}

func (p parameter) isInput() bool { return p.mode != 'o' && p.mode != 't' }

func (r *routine) isDefiner() bool {
	return r.object != nil && r.kind != 'a' && r.object.Function().SecurityDefiner
}

func (r *routine) inputs() (oids []catalog.OID) {
	for _, p := range r.params {
		if p.isInput() {
			oids = append(oids, p.typeOID)
		}
	}
	return oids
}

func (p *part) userRoutine(o *catalog.Object) *routine {
	signature := o.Signature()
	r := &routine{
		oid: o.OID, schema: o.Schema, name: o.Name, comment: o.Comment, object: o,
		result: p.oidOf(signature.Result),
	}
	switch d := o.Detail.(type) {
	case *catalog.AggregateDetail:
		r.kind, r.volatility = 'a', 'i'
		r.language, r.source = "internal", "aggregate_dummy"
		r.hints.Parallel = d.Parallel
		for _, param := range signature.Params {
			r.params = append(r.params, parameter{param.Name, 'i', p.oidOf(param.Type), param.Default})
		}
		if signature.Variadic {
			r.params[len(r.params)-1].mode = 'v'
		}
	case *catalog.FunctionDetail:
		r.kind, r.volatility = o.Kind[0], cmp.Or(d.Volatility, "i")[0]
		r.setOf, r.strict = d.SetOf, d.Strict
		r.language, r.hints = d.Language, d.PlannerHints
		if d.BindsLate {
			r.source = d.Text.SQL
		}
		r.settings = d.Settings
		for _, param := range o.Declared() {
			r.params = append(r.params, parameter{param.Name, param.Mode, p.oidOf(param.Type), param.Default})
		}
	}
	if signature.Variadic {
		r.variadic = catalog.OID(signature.Params[len(signature.Params)-1].Type.OID)
	}
	return r
}

func procRows(p *part, add adder) {
	for _, r := range p.routines {
		var names []string
		var modes []byte
		var oids []catalog.OID
		defaults := 0
		for _, param := range r.params {
			names, modes, oids = append(names, param.name), append(modes, param.mode), append(oids, param.typeOID)
			defaults += either(param.initial != nil, 1, 0)
		}
		hasModes, isSQL := slices.ContainsFunc(modes, func(mode byte) bool { return mode != 'i' }), r.language != "internal"
		hints := r.hints
		if r.object == nil {
			hints.Parallel = "safe"
		}
		add(row{
			"oid": r.oid, "proname": r.name, "pronamespace": p.namespace(r.schema), "proowner": ownerOf(r.object),
			"prolang": languageOID(r.language),
			"proacl":  aclCell(p.Catalog, cmp.Or(r.object, &catalog.Object{}).Grants), "prosecdef": r.isDefiner(),
			"procost": cmp.Or(hints.Cost, either(isSQL, 100.0, 1)), "prorows": when(r.setOf, cmp.Or(hints.Rows, 1000)),
			"proleakproof": hints.Leakproof, "proparallel": cmp.Or(hints.Parallel, "unsafe")[0],
			"provariadic": r.variadic, "prokind": r.kind, "proisstrict": r.strict, "proretset": r.setOf,
			"provolatile": r.volatility, "pronargs": len(r.inputs()), "pronargdefaults": defaults, "prorettype": r.result,
			"proargtypes": r.inputs(), "proallargtypes": when(hasModes, oids), "proargmodes": when(hasModes, modes),
			"proargnames":    when(slices.ContainsFunc(names, func(name string) bool { return name != "" }), names),
			"proargdefaults": when(defaults > 0, node{argumentsNode, r.oid, 0}.String()), "prosrc": r.source,
			"proconfig":  when(len(r.settings) > 0, r.settings),
			"prosqlbody": when(isSQL && !r.object.Function().BindsLate, node{bodyNode, r.oid, 0}.String()),
		})
	}
}

// callee returns the function that an operator, a cast or an aggregate names, for arguments of these types.
func (p *part) callee(o *catalog.Object, name []string, args ...catalog.OID) catalog.OID {
	if name == nil {
		return 0
	}
	last := name[len(name)-1]
	overloads := p.builtins.named(last)
	if o.Text() != nil {
		for _, use := range o.Text().Uses {
			if r, ok := p.byOID[partKey{"pg_proc", use.OID}].(*routine); ok &&
				(use.Name == last || len(name) > 1 && use.Name == name[len(name)-2]+"."+last) {
				overloads = append([]*routine{r}, overloads...)
			}
		}
	}
	if overloads == nil {
		return 0
	}
	return overloads[max(slices.IndexFunc(overloads, func(r *routine) bool { return slices.Equal(r.inputs(), args) }), 0)].oid
}

func aggregateRows(p *part, add adder) {
	for _, r := range p.routines {
		if r.kind != 'a' {
			continue
		}
		cells := row{"aggfnoid": r.oid, "aggkind": 'n', "aggfinalmodify": 'r', "aggmfinalmodify": 'r'}
		if o := r.object; o != nil {
			d := o.Aggregate()
			cells.with(p.foldCells(r, &d.Fold, "agg"))
			if d.Moving != nil {
				cells.with(p.foldCells(r, d.Moving, "aggm"))
			}
			if d.IsOrderedSet {
				cells.with(row{"aggkind": 'o', "aggnumdirectargs": d.DirectParams, "aggfinalmodify": 'w',
					"aggmfinalmodify": 'w'})
			}
		} else if r.builtin.WithinGroup {
			cells.with(row{"aggkind": either(r.builtin.Variadic, 'h', 'o'), "aggnumdirectargs": r.builtin.DirectArgs})
		}
		add(cells)
	}
}

// foldCells returns the columns of pg_aggregate that start with a prefix.
func (p *part) foldCells(r *routine, f *catalog.Fold, prefix string) row {
	d, state := r.object.Aggregate(), []catalog.OID{p.oidOf(f.State)}
	stepParams := slices.Concat(state, r.inputs()[d.DirectParams:])
	cells := row{
		prefix + "transfn":    p.callee(r.object, f.Step, stepParams...),
		prefix + "invtransfn": p.callee(r.object, f.Inverse, stepParams...),
		prefix + "finalfn":    p.callee(r.object, f.Final, slices.Concat(state, r.inputs()[:len(d.FinalParams(f))])...),
		prefix + "finalextra": f.FinalExtra,
		prefix + "transtype":  state[0],
	}
	if f.Initial != nil {
		cells[prefix+"initval"] = *f.Initial
	}
	return cells
}

// packOID numbers a pack's operators or casts, below the OIDs of what users make.
func (p *part) packOID(i int) catalog.OID {
	const before = 6000
	return p.routines[0].oid - before + catalog.OID(i)
}

func (p *part) functionOIDs() map[*expr.Function]catalog.OID {
	oids := map[*expr.Function]catalog.OID{}
	for _, r := range p.routines {
		oids[r.builtin] = r.oid
	}
	delete(oids, nil)
	return oids
}

func (p *part) parameterOIDs(o *catalog.Object) (oids []catalog.OID) {
	for _, param := range o.Signature().Params {
		oids = append(oids, p.oidOf(param.Type))
	}
	return oids
}

func castRows(p *part, add adder) {
	const contexts = "iae"
	var casts []extensions.Cast
	if p.pack != nil && p.routines != nil {
		casts = sortedBy(p.pack.Casts, func(c extensions.Cast) string { return c.From.String() + " " + c.To.String() })
	}
	for i, c := range casts {
		add(row{
			"oid": p.packOID(i), "castsource": cmp.Or(c.From.WireOID(), types.Any.OID),
			"casttarget":  cmp.Or(c.To.WireOID(), types.Any.OID),
			"castcontext": contexts[c.Context], "castmethod": either(c.Fn == nil, 'b', 'f'),
		})
	}
	for _, o := range p.objects {
		if r := o.Cast(); r != nil {
			from := p.parameterOIDs(o)[0]
			add(row{
				"oid": o.OID, "castsource": from, "casttarget": p.oidOf(r.Result), "castfunc": p.callee(o, r.Calls, from),
				"castcontext": contexts[r.Context], "castmethod": either(r.Calls == nil, 'i', 'f'),
			})
		}
	}
}
