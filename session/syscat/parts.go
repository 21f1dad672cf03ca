package syscat

import (
	"cmp"
	"slices"
	"sync"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/catalog/registry"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/stored"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// The OIDs that PostgreSQL fixes.
const (
	systemNamespace      = 11
	informationNamespace = 13000
	toastNamespace       = 99
	defaultTablespace    = 1663
	defaultCollation     = 100
	cCollation           = 950
	heapMethod           = 2
)

// part is a set of objects that change together. It never changes itself.
type part struct {
	catalog.Resolver
	builtins  *builtins
	schemas   []*catalog.Object
	relations []*relation
	types     []*typeEntry
	routines  []*routine
	// objects are the catalog's, for a part that has some. A pack's part has the pack.
	objects          []*catalog.Object
	pack             *registry.Pack
	constraints      []*constraint
	triggers         []*catalog.Object
	byOID            map[partKey]any
	rows             sync.Map // of *definition to func() []*rowSet
	byName           map[string][]*routine
	describing       sync.Once
	described        map[address]string
	listingOperators sync.Once
	operatorList     []*operator
	// placement is set in the part of an extension that is in a schema. LastPlaced keeps that for the pack's own part.
	placement  placement
	lastPlaced *part
	// linked has the tables that have triggers, as in PostgreSQL those at either end of a foreign key do.
	linked map[catalog.OID]bool

	// The part of all that was made with SQL has shards, whose rows stand for its own. Pieces has them in order.
	shards map[int]*shard
	pieces []*part
	// global are its objects that are in no schema, which every shard may read.
	global []*catalog.Object
	// files are the tables of files in its catalog, which are not among its objects.
	files []*catalog.Object
}

// partKey is an OID with the table of pg_catalog that it is unique in.
type partKey struct {
	class string
	oid   catalog.OID
}

func (p *part) index() *part {
	p.byOID, p.byName = make(map[partKey]any,
		len(p.relations)+len(p.types)+len(p.routines)+len(p.constraints)), map[string][]*routine{}
	for _, r := range p.relations {
		if p.byOID[partKey{"pg_class", r.OID}] = r; r.is("vm") {
			p.byOID[partKey{"pg_rewrite", ruleOID(r.Object)}] = r
		}
	}
	for _, t := range p.types {
		p.byOID[partKey{"pg_type", t.oid}] = t
	}
	for _, r := range p.routines {
		p.byOID[partKey{"pg_proc", r.oid}], p.byName[r.name] = r, append(p.byName[r.name], r)
	}
	for _, c := range p.constraints {
		p.byOID[partKey{"pg_constraint", c.OID}] = c
	}
	for _, o := range p.triggers {
		p.byOID[partKey{"pg_trigger", o.OID}] = o
	}
	for _, o := range p.schemas {
		p.byOID[partKey{"pg_namespace", o.OID}] = o
	}
	return p
}

// lookUp returns what has an OID in a table of pg_catalog, or nil.
func lookUp[T any](s *Snapshot, class string, oid types.Value) *T {
	for _, p := range s.parts() {
		if found, ok := p.byOID[partKey{class, catalog.OID(oid.(int64))}].(*T); ok {
			return found
		}
	}
	return nil
}

func (s *Snapshot) relation(oid types.Value) *relation { return lookUp[relation](s, "pg_class", oid) }
func (s *Snapshot) routine(oid types.Value) *routine   { return lookUp[routine](s, "pg_proc", oid) }
func (s *Snapshot) typeOf(oid types.Value) *typeEntry  { return lookUp[typeEntry](s, "pg_type", oid) }

// all lists one kind of thing from every part.
func all[T any](s *Snapshot, of func(*part) []T) (list []T) {
	for _, p := range s.parts() {
		list = append(list, of(p)...)
	}
	return list
}

func (s *Snapshot) relations(kinds string) []*relation {
	return slices.DeleteFunc(all(s, func(p *part) []*relation { return p.relations }), func(r *relation) bool {
		return !r.is(kinds)
	})
}

func (s *Snapshot) routines() []*routine {
	return all(s, func(p *part) []*routine { return p.routines })
}

func (s *Snapshot) constraints() []*constraint {
	return all(s, func(p *part) []*constraint { return p.constraints })
}

// Cache keeps the parts that outlast a statement. Its zero value is ready to use.
type Cache struct {
	mutex    sync.Mutex
	builtins *builtins
	stored   *part
}

func (s *Snapshot) gather() []*part {
	c := s.Cache
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.builtins == nil {
		c.builtins = newBuiltins()
	}
	if c.stored == nil || c.stored.Catalog != s.Catalog || c.stored.Registry != s.Registry {
		c.builtins.keepOnly(s.Registry)
		c.stored = s.storedPart(c.builtins, c.stored)
	}
	parts := []*part{c.builtins.part, c.stored, s.filePart(c.builtins, c.stored.files)}
	for _, pack := range s.Registry.Packs() { // all are numbered, so that no OID depends on which are on
		if p := c.builtins.partOf(pack); pack.Name == registry.CorePack || pack.Name == registry.PostgresPack ||
			slices.Contains(s.Packs, pack.Name) {
			parts = append(parts, s.placed(p))
		}
	}
	return parts
}

// relation is a row of pg_class. The index of a key, and a relation of the server's own, have an object that is in no catalog.
type relation struct {
	*catalog.Object
	kind       byte
	attributes func() []attribute
	// open gives the rows, or nil if there are none to give.
	open func() plan.Table

	// An index has a table, a shape, and perhaps the key that it stands for.
	table *relation
	shape stored.IndexShape
	key   *catalog.Constraint
	// keyModelIsIndex means that the key is the copy of one that CREATE INDEX made.
	keyModelIsIndex bool
}

func (r *relation) is(kinds string) bool { return slices.Contains([]byte(kinds), r.kind) }

func (r *relation) isBuiltIn() bool { return catalog.IsSystemSchema(r.Schema) }

// attribute is a column. Its ID is its number.
type attribute struct {
	catalog.Column
	typeOID catalog.OID
	// held is the type as the engine has it: for a domain, the one that it is over.
	held types.Field
}

func (r *relation) attribute(number int) attribute {
	list := r.attributes()
	if i := slices.IndexFunc(list, func(a attribute) bool { return a.ID == number }); i >= 0 {
		return list[i]
	}
	return attribute{}
}

func (a attribute) hasDefault() bool { return a.Default != nil || a.Sequence != 0 && a.Identity == "" }

// constraint is a row of pg_constraint. It belongs to a table or a domain.
type constraint struct {
	catalog.Constraint
	owner *catalog.Object
}

// isIndexEffect tells what CREATE UNIQUE INDEX added to a table from what clients know as a constraint.
func isIndexEffect(c catalog.Constraint) bool {
	return c.Kind == catalog.UniqueIndex || c.Kind == catalog.ComputedKey
}

// indexOf returns the OID of a key's index.
func indexOf(key catalog.Constraint) catalog.OID {
	return either(isIndexEffect(key), key.OID, key.OID+1)
}

// referencedKey returns the key that a foreign key rests on.
func (c *constraint) referencedKey(in *catalog.Catalog) catalog.Constraint {
	for _, key := range in.Object(c.Parent).Constraints() {
		if key.IsKey() && slices.Equal(slices.Sorted(slices.Values(key.Columns)), slices.Sorted(slices.Values(c.ParentColumns))) {
			return key
		}
	}
	return catalog.Constraint{}
}

var relationKinds = map[catalog.Kind]byte{
	catalog.Table: 'r', catalog.View: 'v', catalog.MaterializedView: 'm', catalog.Sequence: 'S', catalog.Composite: 'c',
}

// filePart describes the tables of files, which may have changed since the last statement.
func (s *Snapshot) filePart(b *builtins, tables []*catalog.Object) *part {
	p := &part{Resolver: s.Resolver(), builtins: b, objects: tables}
	return p.describe()
}

// describe fills the part from its objects.
func (p *part) describe() *part {
	tables := map[catalog.OID]*relation{}
	for _, o := range p.objects {
		switch o.Kind {
		case catalog.Schema:
			p.schemas = append(p.schemas, o)
		case catalog.Function, catalog.Procedure, catalog.Aggregate:
			p.routines = append(p.routines, p.userRoutine(o))
		case catalog.Index:
			if table := tables[o.Owner]; table != nil {
				p.addIndex(o, table, stored.Deparser{Resolver: p.Resolver}.Index(o))
			}
		case catalog.TriggerKind:
			p.addTrigger(o, tables[o.Owner])
		case catalog.Enum, catalog.Domain:
			p.addUserType(o)
		}
		if kind, isRelation := relationKinds[o.Kind]; isRelation {
			tables[o.OID] = p.addRelation(o, kind)
		}
		for _, c := range o.Constraints() {
			if !isIndexEffect(c) {
				p.constraints = append(p.constraints, &constraint{c, o})
			}
			if c.Kind == catalog.PrimaryKey || c.Kind == catalog.Unique {
				index := &catalog.Object{OID: indexOf(c), Kind: catalog.Index, Schema: o.Schema, Name: c.Name}
				index.OwnerRole, index.Detail = o.OwnerRole, &catalog.IndexDetail{}
				index.SetStorageOptions(c.IndexOptions)
				p.addIndex(index, tables[o.OID], stored.ShapeOfKey(o, c))
			}
		}
	}
	return p.index()
}

func (p *part) addRelation(o *catalog.Object, kind byte) *relation {
	r := &relation{Object: o, kind: kind}
	// A table whose files cannot be read is listed without columns. A query of it names the cause.
	r.open = sync.OnceValue(func() plan.Table {
		if !o.IsExternal() && !r.is("rm") {
			return nil
		}
		table, err := p.Open(o)
		return either(err == nil, table, nil)
	})
	r.attributes = sync.OnceValue(func() (list []attribute) {
		switch {
		case o.Kind == catalog.Sequence:
			return attributesOf([]types.Field{{Name: "last_value", Type: types.Int8, Typmod: -1},
				{Name: "log_cnt", Type: types.Int8, Typmod: -1}, {Name: "is_called", Type: types.Bool, Typmod: -1}})
		case o.IsExternal() && r.open() != nil:
			return attributesOf(r.open().Fields())
		}
		for _, c := range o.Columns() {
			list = append(list, p.attributeOf(c))
		}
		return list
	})
	if p.relations = append(p.relations, r); kind != 'S' {
		p.addUserType(o)
	}
	return r
}

func (p *part) attributeOf(c catalog.Column) attribute {
	held, err := p.Field(c.Type)
	if err != nil { // its pack is not linked in
		held = types.Field{Type: types.Unknown, Typmod: types.NoTypmod}
	}
	return attribute{c, p.oidOf(c.Type), held}
}

func attributesOf(fields []types.Field) []attribute {
	list := make([]attribute, len(fields))
	for i, f := range fields {
		list[i] = attribute{
			catalog.Column{ID: i + 1, Name: f.Name, Type: catalog.TypeRef{Typmod: f.Typmod}}, catalog.OID(f.Type.WireOID()), f,
		}
	}
	return list
}

func (p *part) addIndex(o *catalog.Object, table *relation, shape stored.IndexShape) {
	r := &relation{Object: o, kind: 'i', table: table, shape: shape, open: func() plan.Table { return nil }}
	if i := slices.IndexFunc(table.Constraints(), func(c catalog.Constraint) bool {
		return (c.IsKey() || isIndexEffect(c)) && indexOf(c) == o.OID
	}); i >= 0 {
		r.key = &table.Constraints()[i]
		if parent := p.Catalog.Object(table.Inherits); parent != nil {
			r.keyModelIsIndex = slices.ContainsFunc(parent.Constraints(), func(c catalog.Constraint) bool {
				return c.OID == r.key.Inherits && isIndexEffect(c)
			})
		}
	}
	r.attributes = sync.OnceValue(func() (list []attribute) {
		for i, element := range shape.Elements {
			a := table.attribute(element.Column)
			if computed := o.ColumnWith(i + 1); computed >= 0 {
				a = p.attributeOf(o.Columns()[computed])
			} else if element.Column == 0 {
				a = attributesOf([]types.Field{{Name: "expr", Type: types.Unknown, Typmod: types.NoTypmod}})[0]
			}
			a.Column = catalog.Column{ID: i + 1, Name: a.Name, Type: a.Type}
			if computed := o.ColumnWith(i + 1); computed >= 0 {
				a.Tuning = o.Columns()[computed].Tuning
			}
			list = append(list, a)
		}
		return list
	})
	p.relations = append(p.relations, r)
}

// oidOf returns the OID by which clients know a type.
func (p *part) oidOf(ref catalog.TypeRef) catalog.OID {
	switch t := p.Registry.TypeOf(ref.OID); {
	case ref.Nesting != types.NotNested:
		return catalog.OID(types.JSONB.OID)
	case !ref.Array:
		return catalog.OID(ref.OID)
	case t != nil:
		return catalog.OID(cmp.Or(t.ArrayOID, types.RecordOf().ArrayOID))
	}
	return catalog.OID(ref.OID + 1)
}

func (p *part) namespace(schema string) catalog.OID {
	switch schema {
	case catalog.SystemSchema:
		return systemNamespace
	case catalog.InformationSchema:
		return informationNamespace
	}
	if p.placement.namespace != 0 {
		return p.placement.namespace
	}
	if o := p.Catalog.Find(catalog.Schema.Class(), schema, ""); o != nil {
		return o.OID
	}
	return 0
}

// memberOID makes up a lasting OID for something that an object numbers, such as a column's default.
func memberOID(o *catalog.Object, number int) uint32 {
	return 1<<31 | (uint32(o.OID)/3<<11 + uint32(number))
}
