package syscat

import (
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/sql/parser"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// operator is a row of pg_operator. A prefix has no left type.
type operator struct {
	oid, left, right, result, code catalog.OID
	schema, symbol                 string
}

func (p *part) operators() []*operator {
	p.listingOperators.Do(func() {
		add := func(oid catalog.OID, schema, symbol string, args []catalog.OID, result, code catalog.OID) {
			p.operatorList = append(p.operatorList,
				&operator{oid, either(len(args) == 2, args[0], 0), args[len(args)-1], result, code, schema, symbol})
		}
		if p.pack != nil && p.routines != nil {
			oids := p.functionOIDs()
			for i, op := range sortedBy(p.pack.Operators, func(op extensions.Operator) string {
				return op.Symbol + Signature(op.Fn)
			}) {
				r := builtinRoutine(op.Fn)
				add(p.packOID(i), catalog.SystemSchema, op.Symbol, r.inputs(), r.result, oids[op.Fn])
			}
		}
		for _, o := range p.objects {
			if o.Kind == catalog.Operator {
				args := p.parameterOIDs(o)
				add(o.OID, o.Schema, o.Name, args, p.oidOf(o.Signature().Result), p.callee(o, o.Operator().Calls, args...))
			}
		}
	})
	return p.operatorList
}

func operatorRows(p *part, add adder) {
	for _, op := range p.operators() {
		owner := catalog.FirstRole
		if op.schema != catalog.SystemSchema {
			owner = p.Catalog.Object(op.oid).OwnedBy()
		}
		add(row{
			"oid": op.oid, "oprname": op.symbol, "oprnamespace": p.namespace(op.schema), "oprowner": owner,
			"oprkind": either(op.left == 0, 'l', 'b'),
			"oprleft": op.left, "oprright": op.right, "oprresult": op.result, "oprcode": op.code,
		})
	}
}

// operatorsNamed returns those of a schema or, without one, those on the search path.
func (s *Snapshot) operatorsNamed(schema, symbol string) []*operator {
	schemas := either(schema == "", append(s.path(), catalog.SystemSchema), []string{schema})
	return slices.DeleteFunc(all(s, (*part).operators), func(op *operator) bool {
		return op.symbol != symbol || !slices.Contains(schemas, op.schema)
	})
}

func (s *Snapshot) operatorName(oid catalog.OID, withTypes bool) string {
	for _, op := range all(s, (*part).operators) {
		if op.oid != oid {
			continue
		}
		rivals := s.operatorsNamed("", op.symbol)
		name := either(slices.Contains(rivals, op) && (withTypes || len(rivals) == 1), "",
			text.QuoteIdent(op.schema)+".") + op.symbol
		return name + either(withTypes, "("+either(op.left == 0, "NONE", s.typeName(op.left))+","+s.typeName(op.right)+")", "")
	}
	return ""
}

func (s *Snapshot) operatorOID(written string, withTypes bool) (uint32, error) {
	name, operands, err := s.splitSignature(written, withTypes)
	if err != nil {
		return 0, err
	}
	dot, schema := strings.LastIndex(name, "."), []string{""}
	if dot >= 0 {
		if schema, err = parser.SplitName(name[:dot]); err != nil {
			return 0, err
		}
	}
	found := slices.DeleteFunc(s.operatorsNamed(schema[len(schema)-1], strings.TrimSpace(name[dot+1:])),
		func(op *operator) bool {
			return withTypes && !slices.Equal(operands, []catalog.OID{op.left, op.right})
		})
	switch {
	case len(found) == 0:
		return 0, pgerr.New(pgerr.UndefinedFunction, "operator does not exist: %s", written)
	case len(found) > 1 && !withTypes:
		return 0, pgerr.New(pgerr.AmbiguousFunction, "more than one operator named %s", written)
	}
	return uint32(found[0].oid), nil
}
