package syscat

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/catalog/registry"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/rangetypes"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// builtins numbers what the packs bring. The numbers are the same at each start of one binary.
type builtins struct {
	// part has the system schemas and their relations.
	part  *part
	packs map[string]*part
	last  catalog.OID
	// byName leads from a function's name to its overloads. Parts read it without the cache's lock.
	byName sync.Map
}

func newBuiltins() *builtins {
	const firstOID = 6200
	b := &builtins{packs: map[string]*part{}, last: firstOID}
	b.part = &part{builtins: b, schemas: []*catalog.Object{
		{OID: systemNamespace, Kind: catalog.Schema, Name: catalog.SystemSchema, Comment: "The server's own objects"},
		{OID: informationNamespace, Kind: catalog.Schema, Name: catalog.InformationSchema},
	}}
	list, _ := definitions()
	for _, d := range list {
		if d.schema == catalog.ProductSchema || d.schema == StatisticsExtension { // tools would take it for users' data, to chart and to dump
			continue
		}
		attributes := attributesOf(d.fields[:len(d.fields)-either(d.isView, 0, 2)])
		for i := range attributes {
			attributes[i].NotNull = d.notNull[i]
		}
		b.part.relations = append(b.part.relations, &relation{
			Object:     &catalog.Object{OID: d.oid, Kind: catalog.Table, Schema: d.schema, Name: d.name},
			kind:       either[byte](d.isView, 'v', 'r'),
			attributes: func() []attribute { return attributes }, open: func() plan.Table { return nil },
		})
	}
	withModifier := []uint32{types.OID.OID, types.Int4.OID}
	b.addCodec(b.part, "array_", types.AnyArray.OID, withModifier)
	b.addCodec(b.part, "record_", types.AnyRecord.OID, withModifier)
	b.addCodec(b.part, "enum_", types.AnyEnum.OID, withModifier[:1])
	b.addCodec(b.part, "domain_", types.Any.OID, withModifier)
	b.addCodec(b.part, "range_", types.AnyRange.OID, withModifier)
	b.addCodec(b.part, "multirange_", types.Any.OID, withModifier)
	for _, oid := range slices.Sorted(maps.Keys(catalog.BuiltInTriggers)) {
		r := &routine{name: catalog.BuiltInTriggers[oid], kind: 'f', result: catalog.OID(types.Trigger.OID), volatility: 'v'}
		b.addRoutine(b.part, r)
		r.oid = oid
	}
	b.part.index()
	return b
}

func (b *builtins) addRoutine(p *part, r *routine) {
	if b.last++; b.last == catalog.FirstUserOID {
		b.last = catalog.FirstPackOID
	}
	r.oid, r.language, r.source = b.last, "internal", r.name
	if r.schema == "" {
		r.schema = catalog.SystemSchema
	}
	p.routines = append(p.routines, r)
	b.byName.Store(r.name, append(slices.Clip(b.named(r.name)), r))
}

func (b *builtins) named(name string) []*routine {
	found, _ := b.byName.Load(name)
	list, _ := found.([]*routine)
	return list
}

// oidOf returns the OID of the first function of that name, or 0.
func (b *builtins) oidOf(name string) catalog.OID {
	if found := b.named(name); found != nil {
		return found[0].oid
	}
	return 0
}

// addCodec lists a type's input and output functions. They cannot be called, but drivers tell types apart by their names.
// The input functions take further parameters of some types.
func (b *builtins) addCodec(p *part, prefix string, typeOID uint32, further []uint32) {
	add := func(suffix string, result uint32, params ...uint32) {
		if b.oidOf(prefix+suffix) != 0 {
			return
		}
		r := &routine{name: prefix + suffix, kind: 'f', result: catalog.OID(result), strict: true, volatility: 'i'}
		for _, oid := range params {
			r.params = append(r.params, parameter{mode: 'i', typeOID: catalog.OID(oid)})
		}
		b.addRoutine(p, r)
	}
	add("in", typeOID, append([]uint32{cstringOID}, further...)...)
	add("out", cstringOID, typeOID)
	add("recv", typeOID, append([]uint32{internalOID}, further...)...)
	add("send", types.Bytea.OID, typeOID)
}

// keepOnly forgets the packs that a registry does not have, or has in another version.
func (b *builtins) keepOnly(current *registry.Registry) {
	packs := current.Packs()
	for name, p := range b.packs {
		if slices.Contains(packs, p.pack) {
			continue
		}
		delete(b.packs, name)
		for _, gone := range p.routines {
			isGone := func(r *routine) bool { return r == gone }
			if left := slices.DeleteFunc(slices.Clone(b.named(gone.name)), isGone); len(left) > 0 {
				b.byName.Store(gone.name, left)
			} else {
				b.byName.Delete(gone.name)
			}
		}
	}
}

func (b *builtins) partOf(pack *registry.Pack) *part {
	if p := b.packs[pack.Name]; p != nil && p.pack == pack {
		return p
	}
	p := &part{builtins: b, pack: pack}
	seen := map[*expr.Function]bool{}
	for _, fn := range sortedBy(pack.Functions, Signature) {
		if !seen[fn] && isIdentifier(fn.Name) {
			b.addRoutine(p, builtinRoutine(fn))
		}
		seen[fn] = true
	}
	for _, t := range sortedBy(pack.Types, (*types.Type).String) {
		if t.OID == 0 {
			continue
		}
		entry := builtinType(t)
		b.addCodec(p, entry.codec, t.OID, either(t.Modifier != nil, []uint32{types.OID.OID, types.Int4.OID}, nil))
		p.addType(entry)
	}
	b.packs[pack.Name] = p.index()
	return p
}

// sortedBy orders what a pack injected, perhaps from a map, so that it is numbered alike at each start.
func sortedBy[T any](list []T, key func(T) string) (sorted []T) {
	groups := map[string][]T{}
	for _, item := range list {
		name := key(item)
		groups[name] = append(groups[name], item)
	}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		sorted = append(sorted, groups[name]...)
	}
	return sorted
}

func isIdentifier(name string) bool { return !strings.ContainsAny(name, "|<>=~@&#+-*/") }

func builtinRoutine(fn *expr.Function) *routine {
	oidOf := func(t *types.Type) catalog.OID { return catalog.OID(cmp.Or(t.WireOID(), types.Any.OID)) }
	r := &routine{
		name: fn.Name, result: oidOf(fn.Result), setOf: fn.Set != nil, strict: fn.Strict, comment: fn.Summary, builtin: fn,
		kind:       either(fn.Aggregate != nil, 'a', either[byte](fn.Window != nil, 'w', 'f')),
		volatility: either(fn.SeesEffects, 's', "isv"[fn.Volatility]),
	}
	if schema, name, qualified := strings.Cut(fn.Name, "."); qualified {
		r.schema, r.name = schema, name
	}
	for i, t := range fn.Params {
		p := parameter{mode: 'i', typeOID: oidOf(t)}
		if i < len(fn.ParamNames) {
			p.name = fn.ParamNames[i]
		}
		if fn.Variadic && i == len(fn.Params)-1 {
			p.mode, r.variadic, p.typeOID = 'v', p.typeOID, cmp.Or(catalog.OID(t.ArrayOID), p.typeOID)
		}
		if k := i - len(fn.Params) + len(fn.Defaults); k >= 0 {
			literal, isText := fn.Defaults[k].(string)
			p.initial = &catalog.Text{SQL: either(isText, text.QuoteLiteral(literal), "NULL")}
		}
		r.params = append(r.params, p)
	}
	for _, column := range fn.Columns {
		r.params = append(r.params, parameter{name: column.Name, mode: 'o', typeOID: oidOf(column.Type)})
	}
	return r
}

// joinedCodecs are the types whose input function has no underscore in its name.
var joinedCodecs = strings.Fields("bool bytea char name int2 int4 int8 int2vector oidvector text oid xid float4 float8 unknown bpchar varchar aclitem " +
	"tid tsvector tsquery")

func builtinType(t *types.Type) *typeEntry {
	entry := &typeEntry{
		oid: catalog.OID(t.OID), schema: catalog.SystemSchema, name: strings.Trim(t.Name, `"`), kind: 'b', held: t,
		array: catalog.OID(t.ArrayOID),
	}
	entry.codec = entry.name + either(slices.Contains(joinedCodecs, t.Name) || strings.HasPrefix(t.Name, "reg"), "", "_")
	switch {
	case t.Category == types.CategoryPseudo || t == types.Unknown:
		entry.kind = 'p'
	case slices.ContainsFunc(rangetypes.All, func(f rangetypes.Family) bool { return f.Multirange == t }):
		entry.kind, entry.codec = 'm', "multirange_"
	case t.Subtype != nil:
		entry.kind, entry.codec = 'r', "range_"
	case t.Elem != nil:
		entry.elem = catalog.OID(t.Elem.OID)
	case t == types.Money:
		entry.codec = "cash_"
	case t == types.Name:
		entry.elem = catalog.OID(types.Char.OID)
	}
	if t == types.AnyRecord {
		entry.array = catalog.OID(types.RecordOf().ArrayOID)
	}
	return entry
}
