package syscat

import (
	"cmp"
	"fmt"

	"github.com/pgsparkd/pgsparkd/catalog"
)

// address is an object, or one column of it, as pg_depend and pg_description name it.
type address struct {
	class  string
	oid    catalog.OID
	column int
}

func addressOf(o *catalog.Object) address {
	switch o.Kind.Class() {
	case catalog.Relations:
		return address{class: "pg_class", oid: o.OID}
	case catalog.Types:
		return address{class: "pg_type", oid: catalog.OID(o.TypeOID())}
	case catalog.Routines:
		return address{class: "pg_proc", oid: o.OID}
	}
	return address{class: cmp.Or(catalogsOfKinds[o.Kind], "pg_"+string(o.Kind)), oid: o.OID}
}

// catalogsOfKinds has those that are not named for their kind.
var catalogsOfKinds = map[catalog.Kind]string{
	catalog.Schema: "pg_namespace", catalog.SearchConfig: "pg_ts_config", catalog.SearchDictionary: "pg_ts_dict",
	catalog.Statistics: "pg_statistic_ext", catalog.OperatorClass: "pg_opclass",
}

// comments calls visit for each comment in the part.
func (p *part) comments(visit func(address, string)) {
	note := func(a address, comment string) {
		if comment != "" {
			visit(a, comment)
		}
	}
	for _, o := range p.objects {
		if sharedClass(o) != "" {
			continue
		}
		note(addressOf(o), commentOf(o))
		for _, c := range o.Columns() {
			note(address{"pg_class", o.OID, c.ID}, c.Comment)
		}
	}
	for _, c := range p.constraints {
		note(address{class: "pg_constraint", oid: c.OID}, c.Comment)
		note(address{class: "pg_class", oid: indexOf(c.Constraint)}, c.IndexComment)
	}
	for _, r := range p.routines {
		note(address{class: "pg_proc", oid: r.oid}, either(r.object == nil, r.comment, ""))
	}
	if p.pack != nil {
		note(address{class: "pg_extension", oid: p.extensionOID()}, p.pack.Description)
	}
}

// commentOf says where a table of files comes from, unless it was given a comment.
func commentOf(o *catalog.Object) string {
	if origin, ok := o.Storage().(fmt.Stringer); ok && origin.String() != "" {
		return cmp.Or(o.Comment, "From "+origin.String())
	}
	return cmp.Or(o.Comment, either(o.OID == catalog.PublicSchemaOID, "standard public schema", ""))
}

// comment returns the comment at an address, or nil. Without a class, it is that of any.
func (s *Snapshot) comment(at address) any {
	for _, p := range s.parts() {
		p.describing.Do(func() {
			p.described = map[address]string{}
			p.comments(func(a address, comment string) {
				p.described[a], p.described[address{"", a.oid, a.column}] = comment, comment
			})
		})
		if comment, ok := p.described[at]; ok {
			return comment
		}
	}
	return nil
}

func descriptionRows(p *part, add adder) {
	p.comments(func(a address, comment string) {
		add(row{"objoid": a.oid, "classoid": classOID(a.class), "objsubid": a.column, "description": comment})
	})
}

// dependencies writes the rows of pg_depend. What is built in is never depended on, as in PostgreSQL.
type dependencies struct {
	*part
	add adder
}

// link notes that something needs another: n for normally, a for being dropped with it, and i for being part of it.
func (d dependencies) link(from, to address, how byte) {
	if to.class == "pg_namespace" || to.oid > catalog.FirstUserOID && to.oid < catalog.FirstPackOID {
		d.add(row{
			"classid": classOID(from.class), "objid": from.oid, "objsubid": from.column,
			"refclassid": classOID(to.class), "refobjid": to.oid, "refobjsubid": to.column, "deptype": how,
		})
	}
}

func (d dependencies) onType(from address, ref catalog.TypeRef) {
	d.link(from, address{class: "pg_type", oid: d.oidOf(ref)}, 'n')
}

func (d dependencies) onText(from address, text *catalog.Text, own catalog.OID) {
	for i := 0; text != nil && i < len(text.Uses); i++ {
		use := text.Uses[i]
		o := d.Catalog.Object(use.OID)
		if o == nil || o.OID == own {
			continue
		}
		if use.Class == catalog.GroupingKey {
			d.link(from, address{class: "pg_constraint", oid: o.PrimaryKey().OID}, 'n')
			continue
		}
		if use.Columns == nil || o.IsExternal() {
			d.link(from, addressOf(o), 'n')
			continue
		}
		for _, c := range use.Columns {
			d.link(from, address{"pg_class", o.OID, c.ID}, 'n')
		}
	}
}

func (d dependencies) ofColumns(o *catalog.Object) {
	for _, c := range o.Columns() {
		column, sequence := address{"pg_class", o.OID, c.ID}, address{class: "pg_class", oid: c.Sequence}
		if c.Collation != "" {
			d.link(either(o.Kind == catalog.Domain, addressOf(o), column),
				address{class: "pg_collation", oid: d.Catalog.Collation(c.Collation).OID}, 'n')
		}
		if o.Kind == catalog.Domain {
			d.onType(addressOf(o), c.Type)
			d.onText(addressOf(o), c.Default, o.OID)
			continue
		}
		if d.onType(column, c.Type); c.Sequence != 0 && d.Catalog.Object(c.Sequence).Owner == o.OID &&
			d.Catalog.Object(c.Sequence).Sequence().Column == 0 {
			d.link(sequence, column, either[byte](c.Identity == "", 'a', 'i'))
		}
		if initial := (address{class: "pg_attrdef", oid: catalog.OID(memberOID(o, c.ID))}); (attribute{Column: c}).hasDefault() {
			d.link(initial, column, either[byte](c.Generated, 'i', 'a'))
			d.link(initial, sequence, 'n')
			d.onText(initial, c.Default, o.OID)
		}
	}
}

func (d dependencies) ofObject(o *catalog.Object) {
	self := addressOf(o)
	if o.Schema != "" && o.Kind != catalog.Index && !o.IsPartOfTable() {
		d.link(self, address{class: "pg_namespace", oid: d.namespace(o.Schema)}, 'n')
	}
	if o.IsPartition() {
		d.link(self, address{class: "pg_class", oid: o.Inherits}, 'a')
	}
	for _, part := range o.Partitioning().Key {
		d.onText(self, part.Text, o.OID)
	}
	switch d.ofColumns(o); {
	case o.Kind == catalog.View || o.Kind == catalog.MaterializedView:
		rule := address{class: "pg_rewrite", oid: ruleOID(o)}
		d.link(rule, self, 'i')
		d.onText(rule, o.Text(), o.OID)
	case o.Signature() != nil:
		for _, t := range o.SignatureTypes() {
			d.onType(self, t)
		}
		d.onText(self, o.Text(), o.OID)
	case o.Kind == catalog.Sequence && o.Sequence().Column != 0:
		d.link(self, address{"pg_class", o.Owner, o.Sequence().Column}, 'a')
	case o.Kind == catalog.SearchConfig || o.Kind == catalog.Statistics:
		d.onText(self, o.Text(), 0)
	case o.Kind == catalog.OperatorClass:
		d.onText(self, o.Text(), 0)
		d.link(address{class: "pg_amop", oid: o.OID}, self, 'i')
		d.link(address{class: "pg_amproc", oid: o.OID}, self, 'i')
	case o.Kind == catalog.Policy:
		d.ofPolicy(o)
	case o.Kind == catalog.TriggerKind:
		d.ofTrigger(o)
	case o.Kind == catalog.Index:
		d.onText(self, o.Text(), o.Owner)
	}
}

func dependRows(p *part, add adder) {
	d := dependencies{p, add}
	d.memberRows()
	for _, o := range p.objects {
		d.ofObject(o)
	}
	for _, t := range p.types {
		switch self := (address{class: "pg_type", oid: t.oid}); {
		case t.kind == 'c' && t.object.Kind == catalog.Composite:
			d.link(address{class: "pg_class", oid: t.object.OID}, self, 'i')
		case t.kind == 'c':
			d.link(self, addressOf(t.object), 'i')
		default:
			d.link(self, address{class: "pg_type", oid: t.elem}, 'i')
		}
	}
	for _, r := range p.relations {
		if r.key != nil && !isIndexEffect(*r.key) {
			d.link(addressOf(r.Object), address{class: "pg_constraint", oid: r.key.OID}, 'i')
			continue
		}
		for _, element := range r.shape.Elements {
			d.link(addressOf(r.Object), address{"pg_class", r.table.OID, element.Column}, 'a')
		}
	}
	for _, c := range p.constraints {
		self, on := address{class: "pg_constraint", oid: c.OID}, addressOf(c.owner)
		if c.Kind == catalog.ConstraintTrigger {
			d.link(self, address{class: "pg_trigger", oid: c.OID - 1}, 'i')
			continue
		}
		for _, on.column = range either(c.Columns == nil || c.owner.Kind == catalog.Domain, []int{0}, c.Columns) {
			d.link(self, on, 'a')
		}
		for _, column := range c.ParentColumns {
			d.link(self, address{"pg_class", c.Parent, column}, 'n')
		}
		if d.onText(self, c.Check, c.owner.OID); c.Kind == catalog.ForeignKey {
			d.link(self, address{class: "pg_class", oid: indexOf(c.referencedKey(p.Catalog))}, 'n')
		}
	}
}
