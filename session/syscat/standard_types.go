package syscat

import (
	"fmt"

	"github.com/pgsparkd/pgsparkd/catalog"
)

func userTypeRows(s *Snapshot, add adder) {
	for _, r := range s.standardRelations("c") {
		add(s.named("user_defined_type", r.Schema, r.Name).
			with(row{"user_defined_type_category": "STRUCTURED", "is_instantiable": "YES"}))
	}
}

// fieldRows lists the fields of composite types.
func fieldRows(s *Snapshot, add adder) {
	for _, r := range s.standardRelations("c") {
		for _, a := range r.attributes() {
			add(s.dataType("attribute_udt", a.typeOID).with(measures(catalog.OID(a.held.Type.WireOID()), a.held.Typmod)).
				with(s.named("udt", r.Schema, r.Name)).with(row{
				"attribute_name": a.Name, "ordinal_position": a.ID, "is_nullable": "YES",
				"dtd_identifier": fmt.Sprint(a.ID), "is_derived_reference_attribute": "NO",
			}))
		}
	}
}

// elementTypeRows lists the arrays among columns, fields, domains, parameters and results.
func elementTypeRows(s *Snapshot, add adder) {
	note := func(schema, name, kind string, number int, oid catalog.OID) {
		if t := s.typeOf(int64(oid)); t != nil && t.elem != 0 {
			add(s.dataType("udt", t.elem).with(s.named("object", schema, name)).
				with(row{"object_type": kind, "collection_type_identifier": fmt.Sprint(number),
					"dtd_identifier": fmt.Sprint("a", number)}))
		}
	}
	for _, r := range s.standardRelations("rvc") {
		for _, a := range r.attributes() {
			note(r.Schema, r.Name, either(r.is("c"), "USER-DEFINED TYPE", "TABLE"), a.ID, a.typeOID)
		}
	}
	for _, o := range s.Catalog.OfKind(catalog.Domain) {
		note(o.Schema, o.Name, "DOMAIN", 1, s.typeOf(int64(o.TypeOID())).value.typeOID)
	}
	for _, r := range s.routines() {
		name := s.specific(r)["specific_name"].(string)
		note(r.schema, name, "ROUTINE", 0, r.result)
		for i, p := range r.params {
			note(r.schema, name, "ROUTINE", i+1, p.typeOID)
		}
	}
}

func domainConstraintRows(s *Snapshot, add adder) {
	for _, c := range s.constraints() {
		if c.owner.Kind == catalog.Domain {
			add(s.named("constraint", c.owner.Schema, c.Name).with(s.named("domain", c.owner.Schema, c.owner.Name)).
				with(row{"is_deferrable": "NO", "initially_deferred": "NO"}))
		}
	}
}
