// Package methods knows the access methods of tables and indexes, with their operator classes and options.
//
// This package is not API: it may change in any release.
package methods

// No index is built, whatever its method. But what PostgreSQL would refuse is refused,
// so that a schema which works here works there.

import (
	"cmp"
	"math"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// indexMethod is what one of PostgreSQL's access methods can do.
type indexMethod struct {
	multicolumn, includes bool
	Parameters            Parameters
	// classes has the family of types that each operator class takes, and defaults the families that need not name one.
	classes  map[string]string
	defaults []string
}

// withClasses adds an operator class for each of some families, named by the family and a suffix.
func (m *indexMethod) withClasses(suffix, families string, areDefaults bool) *indexMethod {
	for family := range strings.FieldsSeq(families) {
		m.withClass(family+suffix, family)
		if areDefaults {
			m.defaults = append(m.defaults, family)
		}
	}
	return m
}

func (m *indexMethod) withClass(name, family string) *indexMethod {
	if m.classes == nil {
		m.classes = map[string]string{}
	}
	m.classes[name] = family
	return m
}

// withEquality adds the classes that btree and hash have in common.
func (m *indexMethod) withEquality() *indexMethod {
	const others = "array bool enum jsonb multirange oidvector range record"
	return m.withClasses("_ops", scalarFamilies+stringFamilies+others, true).
		withClasses("_pattern_ops", "bpchar text", false).
		withClass("varchar_ops", "text").withClass("varchar_pattern_ops", "text").withClass("cidr_ops", "inet")
}

const (
	scalarFamilies = "date float4 float8 inet int2 int4 int8 interval macaddr macaddr8 numeric oid " +
		"time timestamp timestamptz timetz uuid "
	stringFamilies = "bpchar bytea char name text "
)

var IndexMethods = map[string]*indexMethod{
	"btree": (&indexMethod{
		multicolumn: true, includes: true,
		Parameters: Parameters{
			"fillfactor":                        fillFactor,
			"deduplicate_items":                 IsBoolean,
			"vacuum_cleanup_index_scale_factor": NumberBetween(0, 1e10),
		},
	}).withEquality().withClasses("_ops", "bit varbit money tsvector tsquery", true).withClass("record_image_ops", "record"),
	"hash": (&indexMethod{Parameters: Parameters{"fillfactor": fillFactor}}).withEquality(),
	"gin": (&indexMethod{
		multicolumn: true,
		Parameters:  Parameters{"fastupdate": IsBoolean, "gin_pending_list_limit": NumberBetween(64, math.MaxInt32)},
	}).withClasses("_ops", "array jsonb tsvector", true).withClass("jsonb_path_ops", "jsonb"),
	"gist": (&indexMethod{
		multicolumn: true, includes: true,
		Parameters: Parameters{"fillfactor": fillFactor, "buffering": IsBooleanOrAuto},
	}).withClasses("_ops", "range multirange tsvector tsquery", true).withClass("inet_ops", "inet"),
	"spgist": (&indexMethod{
		includes:   true,
		Parameters: Parameters{"fillfactor": fillFactor},
	}).withClasses("_ops", "inet range text", true),
	"brin": (&indexMethod{
		multicolumn: true,
		Parameters:  Parameters{"pages_per_range": NumberBetween(1, 131072), "autosummarize": IsBoolean},
	}).withClasses("_minmax_ops", scalarFamilies+stringFamilies+"bit varbit", true).
		withClasses("_inclusion_ops", "inet range", true).
		withClasses("_minmax_multi_ops", scalarFamilies, false).
		withClasses("_bloom_ops", scalarFamilies+stringFamilies, false),
}

// typeFamily returns the name that operator classes know a type by.
func typeFamily(t *types.Type) string {
	switch {
	case t.Nesting != types.NotNested:
		return "jsonb"
	case t.Category == types.CategoryRange && strings.HasSuffix(t.Name, "multirange"):
		return "multirange"
	case t.Category == types.CategoryRange:
		return "range"
	case t.Category == types.CategoryEnum:
		return "enum"
	case t.Kind == types.KindRecord:
		return "record"
	case t.Kind == types.KindArray:
		return "array"
	case t.NamesObjects():
		return "oid"
	}
	name := strings.Trim(t.Name, `"`)
	return cmp.Or(map[string]string{"varchar": "text", "cidr": "inet"}[name], name)
}

// CheckIndex checks the clauses of CREATE INDEX, whose elements have these types.
func CheckIndex(a *query.Analyzer, n *pg.IndexStmt, elements []*types.Type) (options []string, err error) {
	method := IndexMethods[n.AccessMethod]
	lacks := func(feature string) error {
		return pgerr.New(pgerr.FeatureNotSupported, `access method "%s" does not support %s`, n.AccessMethod, feature)
	}
	switch {
	case n.AccessMethod == "heap":
		return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState, `access method "heap" is not of type INDEX`)
	case method == nil:
		return nil, cmp.Or(CheckTablespace(n.TableSpace), noSuchMethod(n.AccessMethod))
	case n.Unique && n.AccessMethod != "btree":
		return nil, lacks("unique indexes")
	case n.IndexIncludingParams != nil && !method.includes:
		return nil, lacks("included columns")
	case len(n.IndexParams) > 1 && !method.multicolumn:
		return nil, lacks("multicolumn indexes")
	}
	for i, node := range n.IndexParams {
		if IsOrdered(node.GetIndexElem()) && n.AccessMethod != "btree" {
			return nil, lacks("ASC, DESC, NULLS FIRST or NULLS LAST")
		}
		if err := CheckIndexElement(a, node.GetIndexElem(), n.AccessMethod, elements[i]); err != nil {
			return nil, err
		}
	}
	for _, node := range n.IndexIncludingParams {
		switch elem := node.GetIndexElem(); {
		case elem.Expr != nil:
			return nil, pgerr.New(pgerr.FeatureNotSupported, "expressions are not supported in included columns")
		case elem.Collation != nil || elem.Opclass != nil || IsOrdered(elem):
			return nil, pgerr.New(pgerr.InvalidObjectDefinition,
				"an included column cannot have a collation, an operator class or an order")
		}
	}
	if err := CheckTablespace(n.TableSpace); err != nil {
		return nil, err
	}
	return method.Parameters.Check(n.Options)
}

func IsOrdered(elem *pg.IndexElem) bool {
	return elem.Ordering > pg.SortByDir_SORTBY_DEFAULT || elem.NullsOrdering > pg.SortByNulls_SORTBY_NULLS_DEFAULT
}

// CheckIndexElement checks the collation and the operator class of a key.
func CheckIndexElement(a *query.Analyzer, elem *pg.IndexElem, methodName string, t *types.Type) error {
	if elem.Collation != nil {
		if _, err := a.CollationName(&pg.CollateClause{Collname: elem.Collation, Location: -1}, t); err != nil {
			return err
		}
	}
	method, family := IndexMethods[methodName], typeFamily(t)
	if elem.Opclass == nil {
		isPacksOwn := t.OID >= types.FirstPackOID && !t.Incomparable && (methodName == "btree" || methodName == "hash")
		if isPacksOwn || hasDefaultPackClass(a, methodName, t) || slices.Contains(method.defaults, family) {
			return nil
		}
		return pgerr.New(pgerr.UndefinedObject,
			`data type %s has no default operator class for access method "%s"`, t, methodName)
	}
	if class := a.OperatorClass(syntax.Names(elem.Opclass), methodName); class != nil {
		return checkPackClass(a, class, elem, t)
	}
	name, isBuiltIn, err := a.BuiltinName(syntax.Names(elem.Opclass))
	takes := method.classes[name]
	switch {
	case err != nil:
		return err
	case takes == "" || !isBuiltIn:
		return pgerr.New(pgerr.UndefinedObject,
			`operator class "%s" does not exist for access method "%s"`, name, methodName)
	case takes != family && (takes != "bpchar" || family != "text") && // text is binary coercible to it
		(takes != "oid" || family != "int4") && (takes != "text" || !isHeldAs(a, t, types.Text)):
		return pgerr.New(pgerr.DatatypeMismatch, `operator class "%s" does not accept data type %s`, name, t)
	}
	_, err = classParameters(methodName, name).Check(elem.Opclassopts)
	return err
}

func classParameters(method, class string) Parameters {
	switch {
	case method == "gist" && class == "tsvector_ops":
		return Parameters{"siglen": NumberBetween(1, 2024)}
	case strings.HasSuffix(class, "_bloom_ops"):
		return Parameters{
			"n_distinct_per_range": NumberBetween(-1, math.MaxInt32),
			"false_positive_rate":  NumberBetween(0.0001, 0.25),
		}
	case strings.HasSuffix(class, "_minmax_multi_ops"):
		return Parameters{"values_per_range": NumberBetween(8, 256)}
	}
	return nil
}

// IsDefaultClass reports that an operator class need not be named.
// The method may be an unknown one, in an index of an older release.
func IsDefaultClass(methodName, class string) bool {
	method := IndexMethods[methodName]
	if method == nil {
		return false
	}
	family := method.classes[class]
	return slices.Contains(method.defaults, family) && (class == family+"_ops" || class == family+"_minmax_ops")
}

// FamilyOf returns that of the operator class of an element of a B-tree, or "" for its type's usual one.
func FamilyOf(elem *pg.IndexElem) string {
	name := syntax.Names(elem.Opclass)
	if len(name) == 0 {
		return ""
	}
	class := strings.Replace(name[len(name)-1], "varchar", "text", 1)
	if IsDefaultClass("btree", class) {
		return ""
	}
	return class
}
