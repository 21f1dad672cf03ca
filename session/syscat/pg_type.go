package syscat

import (
	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/rangetypes"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// typeEntry is a row of pg_type.
type typeEntry struct {
	oid, elem, array catalog.OID
	schema, name     string
	kind             byte
	// codec starts the names of its input and output functions.
	codec string
	// held has the size and the category. That of a row type or a user's array has no more.
	held   *types.Type
	object *catalog.Object
	// value is a domain's.
	value attribute
}

// addType adds a type, and that of its arrays.
func (p *part) addType(t *typeEntry) {
	if p.types = append(p.types, t); t.array != 0 {
		array := &typeEntry{oid: t.array, elem: t.oid, schema: t.schema, name: "_" + t.name, kind: 'b', codec: "array_",
			held: &types.Type{Size: -1, Category: types.CategoryArray, Kind: types.KindArray, Elem: t.held}}
		if t.kind == 'p' {
			array.kind, array.held.Category = 'p', types.CategoryPseudo
		}
		p.types = append(p.types, array)
	}
}

// objectOf returns what was made with SQL for a type or for its elements, or nil.
func (p *part) objectOf(t *typeEntry) *catalog.Object {
	if elem, ok := p.byOID[partKey{"pg_type", t.elem}].(*typeEntry); ok {
		return elem.object
	}
	return t.object
}

func (p *part) addUserType(o *catalog.Object) {
	t := &typeEntry{
		oid: catalog.OID(o.TypeOID()), array: catalog.OID(o.TypeOID() + 1), schema: o.Schema, name: o.Name, object: o,
	}
	switch o.Kind {
	case catalog.Enum:
		t.kind, t.codec, t.held = 'e', "enum_", types.Enum(o.Name, o.TypeOID(), o.Enum().Labels)
	case catalog.Domain:
		t.value = p.attributeOf(o.Columns()[0])
		t.kind, t.codec, t.held = 'd', "domain_", t.value.held.Type
	default:
		t.kind, t.codec, t.held = 'c', "record_", &types.Type{
			Size: -1, Category: types.CategoryComposite, Kind: types.KindRecord,
		}
	}
	p.addType(t)
}

// layout is how PostgreSQL would store a type's values.
type layout struct {
	byValue        bool
	align, storage byte
	collation      catalog.OID
}

func layoutOf(t *types.Type) layout {
	l := layout{byValue: t.Size > 0 && t.Size <= 8 && t.Size != 6, align: 'i', storage: either[byte](t.Size == -1, 'x', 'p')}
	switch {
	case t.Size == 1 || t == types.Name || t == types.UUID || t == types.Unknown:
		l.align = 'c'
	case t.Size == 2:
		l.align = 's'
	case t.Size >= 8 || t.Kind == types.KindRecord:
		l.align = 'd'
	case t == types.Numeric || t.Category == types.CategoryNetwork:
		l.storage = 'm'
	case t == int2Vector || t == oidVector:
		l.storage = 'p'
	case t.Elem != nil && t.Nesting == types.NotNested:
		elem := layoutOf(t.Elem)
		l.align, l.collation = either[byte](elem.align == 'd', 'd', 'i'), elem.collation
	}
	if t.Category == types.CategoryString {
		l.collation = either[catalog.OID](t == types.Name, cCollation, defaultCollation)
	}
	return l
}

func typeRows(p *part, add adder) {
	for _, t := range p.types {
		l := layoutOf(t.held)
		r := row{
			"oid": t.oid, "typname": t.name, "typnamespace": p.namespace(t.schema), "typowner": ownerOf(p.objectOf(t)),
			"typlen": t.held.Size, "typbyval": l.byValue,
			"typtype": t.kind, "typcategory": t.held.Category, "typispreferred": t.held.Preferred && t.kind != 'd',
			"typisdefined": true, "typdelim": ',',
			"typelem": t.elem, "typarray": t.array, "typalign": l.align, "typstorage": l.storage, "typtypmod": -1,
			"typcollation": l.collation,
			"typinput":     p.builtins.oidOf(t.codec + "in"), "typoutput": p.builtins.oidOf(t.codec + "out"),
			"typreceive": p.builtins.oidOf(t.codec + "recv"), "typsend": p.builtins.oidOf(t.codec + "send"),
		}
		if t.object != nil && t.object.Kind.Class() == catalog.Types {
			r["typacl"] = aclCell(p.Catalog, t.object.Grants)
		}
		switch t.kind {
		case 'c':
			r["typrelid"] = t.object.OID
		case 'd':
			r.with(row{"typbasetype": t.value.typeOID, "typtypmod": t.value.Type.Typmod, "typnotnull": t.value.NotNull,
				"typndims": when(t.value.Type.Array, 1)})
			if t.value.Collation != "" {
				r["typcollation"] = p.Catalog.Collation(t.value.Collation).OID
			}
			if t.value.Default != nil {
				r.with(row{"typdefaultbin": node{defaultNode, t.object.OID, t.value.ID}.String(),
					"typdefault": typedLiteral(t.value.Default.SQL, t.held.String())})
			}
		}
		add(r)
	}
}

func enumRows(p *part, add adder) {
	for _, o := range p.objects {
		if o.Kind != catalog.Enum {
			continue
		}
		for i, label := range o.Enum().Labels {
			add(row{"oid": memberOID(o, i), "enumtypid": o.TypeOID(), "enumsortorder": i + 1, "enumlabel": label.Name})
		}
	}
}

func rangeRows(p *part, add adder) {
	for _, f := range rangetypes.All {
		if p == p.builtins.part {
			add(row{"rngtypid": f.Range.OID, "rngsubtype": f.Element.OID, "rngmultitypid": f.Multirange.OID})
		}
	}
}
