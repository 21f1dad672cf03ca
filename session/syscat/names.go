package syscat

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/parser"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// path returns the schemas in which a name is looked for.
func (s *Snapshot) path() []string {
	return append([]string{s.TempSchema, catalog.SystemSchema}, s.Env.Session().Schemas...)
}

// isVisible reports whether a name finds what is in a schema, which an earlier one may hide.
func (s *Snapshot) isVisible(schema string, hides func(earlier string) bool) bool {
	path := s.path()
	i := slices.Index(path, schema)
	return i >= 0 && !slices.ContainsFunc(path[:i], hides)
}

func (s *Snapshot) relationIsVisible(schema, name string) bool {
	return s.isVisible(schema, func(earlier string) bool {
		return s.Catalog.Find(catalog.Relations, name, earlier) != nil || definitionOf(earlier, name) != nil
	})
}

func (s *Snapshot) typeIsVisible(schema, name string) bool {
	return s.isVisible(schema, func(earlier string) bool {
		return cmp.Or(s.Catalog.Find(catalog.Types, name, earlier), s.Catalog.Find(catalog.Relations, name, earlier)) != nil ||
			s.Registry.Type(name) != nil && earlier == s.schemaOfType(s.Registry.Type(name))
	})
}

// schemaOfType returns the schema of a pack's type, or "" if that is an extension's which is off.
func (s *Snapshot) schemaOfType(t *types.Type) string {
	if s.Registry.IsRelocatable(t.Pack) && !slices.Contains(s.Packs, t.Pack) {
		return ""
	}
	return s.Catalog.SchemaOfPack(t.Pack)
}

func (s *Snapshot) routineIsVisible(r *routine) bool {
	return s.isVisible(r.schema, func(earlier string) bool {
		return slices.ContainsFunc(s.overloads(r.name), func(other *routine) bool {
			return other.schema == earlier && slices.Equal(other.inputs(), r.inputs())
		})
	})
}

// overloads returns the functions of a name, in any schema.
func (s *Snapshot) overloads(name string) (found []*routine) {
	for _, p := range s.parts() {
		found = append(found, p.byName[name]...)
	}
	return found
}

func qualified(schema, name string) string {
	return text.QuoteIdent(schema) + "." + text.QuoteIdent(name)
}

func shortest(visible bool, schema, name string) string {
	return either(visible, text.QuoteIdent(name), qualified(schema, name))
}

func (s *Snapshot) relationName(o *catalog.Object) string {
	return shortest(s.relationIsVisible(o.Schema, o.Name), o.Schema, o.Name)
}

// typeName returns "" if no type has the OID.
func (s *Snapshot) typeName(oid catalog.OID) string {
	if t := s.Registry.TypeOf(uint32(oid)); t != nil {
		if schema := s.schemaOfType(t); schema != "" && !slices.Contains(s.path(), schema) {
			return text.QuoteIdent(schema) + "." + t.String()
		}
		return t.String()
	}
	if o := s.Catalog.Object(oid - 1); o != nil {
		return shortest(s.typeIsVisible(o.Schema, o.Name), o.Schema, o.Name)
	}
	if s.Catalog.Object(oid-2) != nil {
		return s.typeName(oid-1) + "[]"
	}
	if t := s.Env.TypeOf(uint32(oid)); t != nil {
		return t.String()
	}
	return ""
}

func (s *Snapshot) typeNames(oids []catalog.OID) string {
	return join(oids, ",", s.typeName)
}

func join[T any](list []T, separator string, spell func(T) string) string {
	parts := make([]string, len(list))
	for i, item := range list {
		parts[i] = spell(item)
	}
	return strings.Join(parts, separator)
}

// ObjectName implements [types.Objects].
func (s *Snapshot) ObjectName(class string, oid uint32) string {
	switch class {
	case types.RegType.Name:
		return s.typeName(catalog.OID(oid))
	case types.RegClass.Name:
		if o := s.Catalog.Object(catalog.OID(oid)); o != nil && o.Kind.Class() == catalog.Relations {
			return s.relationName(o)
		}
		if r := s.relation(int64(oid)); r != nil {
			return s.relationName(r.Object)
		}
	case types.RegNamespace.Name:
		if o := lookUp[catalog.Object](s, "pg_namespace", int64(oid)); o != nil {
			return text.QuoteIdent(o.Name)
		}
	case types.RegRole.Name:
		if name := s.Catalog.RoleName(catalog.OID(oid)); name != "" {
			return text.QuoteIdent(name)
		}
	case types.RegOper.Name, types.RegOperator.Name:
		return s.operatorName(catalog.OID(oid), class == types.RegOperator.Name)
	case types.RegCollation.Name:
		if c, exists := s.collation(catalog.OID(oid)); exists {
			if !s.isCollationVisible(c) {
				return qualified(c.Schema, c.Name)
			}
			return text.QuoteIdent(c.Name)
		}
	case types.RegConfig.Name, types.RegDictionary.Name:
		name, _ := s.searchObjectName(class, oid)
		return name
	case types.RegProc.Name:
		if r := s.routine(int64(oid)); r != nil {
			return shortest(slices.Equal(s.routinesNamed([]string{r.name}), []*routine{r}), r.schema, r.name)
		}
	case types.RegProcedure.Name:
		if r := s.routine(int64(oid)); r != nil {
			return shortest(s.routineIsVisible(r), r.schema, r.name) + "(" + s.typeNames(r.inputs()) + ")"
		}
	}
	return ""
}

// ObjectOID implements [types.Objects].
func (s *Snapshot) ObjectOID(class, name string) (uint32, error) {
	switch class {
	case types.RegType.Name:
		f, err := query.LookupType(s.Context, name)
		if err != nil {
			return 0, err
		}
		return cmp.Or(f.Domain+either[uint32](f.InArray, 1, 0), f.Type.WireOID()), nil
	case types.RegClass.Name:
		return s.relationOID(name)
	case types.RegConfig.Name, types.RegDictionary.Name:
		return s.searchObjectOID(class, name)
	case types.RegProc.Name, types.RegProcedure.Name:
		return s.routineOID(name, class == types.RegProcedure.Name)
	case types.RegOper.Name, types.RegOperator.Name:
		return s.operatorOID(name, class == types.RegOperator.Name)
	}
	parts, err := parser.SplitName(name)
	switch {
	case err != nil:
		return 0, err
	case class == types.RegCollation.Name:
		c, err := query.New(s.Context, parser.Statement{}).FindCollation(parts)
		return uint32(c.OID), err
	case len(parts) != 1:
		return 0, pgerr.New(pgerr.InvalidName, "invalid name syntax")
	case class == types.RegRole.Name:
		oid, err := s.roleOID(parts[0])
		return uint32(oid), err
	}
	return s.schemaOID(parts[0])
}

func (s *Snapshot) schemaOID(name string) (uint32, error) {
	if oid := s.parts()[1].namespace(name); oid != 0 {
		return uint32(oid), nil
	}
	return 0, catalog.NoSuchSchema(name)
}

func (s *Snapshot) relationOID(name string) (uint32, error) {
	o, err := query.LookupRelation(s.Context, name)
	if err == nil {
		return uint32(o.OID), nil
	}
	if !pgerr.Is(err, pgerr.UndefinedTable) {
		return 0, err
	}
	parts, _ := parser.SplitName(name)
	schemas := either(len(parts) == 1, s.path(), parts[max(len(parts)-2, 0):][:1])
	for _, schema := range schemas { // the index of a key is no object of the catalog
		for _, r := range s.parts()[1].relations {
			if r.key != nil && r.Schema == schema && r.Name == parts[len(parts)-1] {
				return uint32(r.OID), nil
			}
		}
	}
	if _, missing := s.schemaOID(cmp.Or(schemas...)); len(parts) > 1 && missing != nil {
		return 0, missing
	}
	return 0, err
}

func (s *Snapshot) routinesNamed(parts []string) []*routine {
	return slices.DeleteFunc(s.overloads(parts[len(parts)-1]), func(r *routine) bool {
		if len(parts) > 1 {
			return r.schema != parts[len(parts)-2]
		}
		return !s.routineIsVisible(r)
	})
}

// splitSignature reads a name and perhaps types in parentheses, among which NONE is 0.
func (s *Snapshot) splitSignature(written string, withArguments bool) (name string, inputs []catalog.OID, _ error) {
	if !withArguments {
		return written, nil, nil
	}
	name, arguments, opens := strings.Cut(written, "(")
	arguments, closes := strings.CutSuffix(strings.TrimSpace(arguments), ")")
	if !opens || !closes {
		return "", nil, pgerr.New(pgerr.InvalidTextRepresentation, "expected the types of the arguments, in parentheses")
	}
	for _, argument := range splitArguments(arguments) {
		if strings.EqualFold(strings.TrimSpace(argument), "none") {
			inputs = append(inputs, 0)
		} else if oid, err := s.ObjectOID(types.RegType.Name, argument); err == nil {
			inputs = append(inputs, catalog.OID(oid))
		} else {
			return "", nil, err
		}
	}
	return name, inputs, nil
}

func (s *Snapshot) routineOID(written string, withArguments bool) (uint32, error) {
	name, inputs, err := s.splitSignature(written, withArguments)
	if err != nil {
		return 0, err
	}
	parts, err := parser.SplitName(name)
	if err != nil {
		return 0, err
	}
	switch found := slices.DeleteFunc(s.routinesNamed(parts), func(r *routine) bool {
		return withArguments && !slices.Equal(r.inputs(), inputs)
	}); {
	case len(found) == 0:
		return 0, pgerr.New(pgerr.UndefinedFunction, `function "%s" does not exist`, written)
	case len(found) > 1 && !withArguments:
		return 0, pgerr.New(pgerr.AmbiguousFunction, `more than one function named "%s"`, written)
	default:
		return uint32(found[0].oid), nil
	}
}

// splitArguments cuts at the commas that are outside parentheses and quotes.
func splitArguments(list string) []string {
	depth, quoted := 0, false
	return strings.FieldsFunc(strings.TrimSpace(list), func(r rune) bool {
		quoted = quoted != (r == '"')
		depth += either(r == '(' && !quoted, 1, 0) - either(r == ')' && !quoted, 1, 0)
		return r == ',' && depth == 0 && !quoted
	})
}
