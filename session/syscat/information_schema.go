package syscat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

func yesOrNo(yes bool) string { return either(yes, "YES", "NO") }

// named returns the three cells that name an object in information_schema.
func (s *Snapshot) named(prefix, schema, name string) row {
	return row{prefix + "_catalog": s.database(), prefix + "_schema": schema, prefix + "_name": name}
}

// standardRelations leaves out other sessions' temporary ones, and those on which the current role has no privilege.
func (s *Snapshot) standardRelations(kinds string) []*relation {
	return slices.DeleteFunc(s.relations(kinds), func(r *relation) bool {
		return r.IsTemporary() && r.Schema != s.TempSchema || !s.shows(r.Object, r.GrantedColumns()...)
	})
}

func schemataRows(s *Snapshot, add adder) {
	for _, o := range all(s, func(p *part) []*catalog.Object { return p.schemas }) {
		if s.shows(o) {
			add(row{"catalog_name": s.database(), "schema_name": o.Name, "schema_owner": s.Catalog.RoleName(o.OwnedBy())})
		}
	}
}

func characterSetRows(s *Snapshot, add adder) {
	add(row{"character_set_name": "UTF8", "character_repertoire": "UCS", "form_of_use": "UTF8"}.
		with(s.named("default_collate", catalog.SystemSchema, catalog.DefaultCollation)))
}

func (r *relation) isWritable() bool {
	if r.IsExternal() && !r.isBuiltIn() {
		_, hasWriter := r.open().(catalog.WritableTable)
		return hasWriter
	}
	return r.is("r") && !r.isBuiltIn()
}

func standardTableRows(s *Snapshot, add adder) {
	for _, r := range s.standardRelations("rv") {
		add(s.named("table", r.Schema, r.Name).with(row{
			"table_type":         either(r.IsTemporary(), "LOCAL TEMPORARY", either(r.is("v"), "VIEW", "BASE TABLE")),
			"is_insertable_into": lazy(func() any { return yesOrNo(s.changesTaken(r)&catalog.OnInsert != 0) }),
			"is_typed":           "NO",
		}))
	}
}

func standardViewRows(s *Snapshot, add adder) {
	for _, r := range s.standardRelations("v") {
		add(s.named("table", r.Schema, r.Name).with(row{
			"view_definition":            when(s.rights().Owns(r.Object), lazy(func() any { return s.viewDefinition(r) })),
			"check_option":               strings.ToUpper(cmp.Or(r.Option("check_option"), "none")),
			"is_updatable":               lazy(func() any { return yesOrNo(s.changesTaken(r)&catalog.OnUpdate != 0) }),
			"is_insertable_into":         lazy(func() any { return yesOrNo(s.changesTaken(r)&catalog.OnInsert != 0) }),
			"is_trigger_updatable":       yesOrNo(s.isWrittenByTrigger(r, catalog.OnUpdate)),
			"is_trigger_deletable":       yesOrNo(s.isWrittenByTrigger(r, catalog.OnDelete)),
			"is_trigger_insertable_into": yesOrNo(s.isWrittenByTrigger(r, catalog.OnInsert)),
		}))
	}
}

func viewUsageRows(byColumn bool) func(*Snapshot, adder) {
	return func(s *Snapshot, add adder) {
		for _, view := range s.Catalog.OfKind(catalog.View) {
			seen := map[address]bool{}
			for _, use := range view.Text().Uses {
				for _, c := range either(byColumn, use.Columns, []catalog.UsedColumn{{}}) {
					table := s.relation(int64(use.OID))
					if table == nil || use.Class != catalog.Relations || !table.is("rv") || !s.rights().Owns(table.Object) {
						continue
					}
					i := slices.IndexFunc(table.attributes(),
						func(a attribute) bool { return a.ID == c.ID || c.ID == 0 && a.Name == c.Name })
					if at := (address{oid: use.OID, column: i}); !seen[at] {
						seen[at] = true
						name := ""
						if i >= 0 {
							name = table.attributes()[i].Name
						}
						add(s.named("view", view.Schema, view.Name).with(s.named("table", table.Schema, table.Name)).
							with(row{"column_name": name}))
					}
				}
			}
		}
	}
}

// typmodOffset is added to a length or a precision in a modifier.
const typmodOffset = 4

// measures returns the cells that say how large a type's values may be.
func measures(oid catalog.OID, typmod int32) row {
	binary := func(bits int, scale any) row {
		return row{"numeric_precision": bits, "numeric_precision_radix": 2, "numeric_scale": scale}
	}
	given, size := typmod >= 0, typmod-typmodOffset
	switch uint32(oid) {
	case types.Int2.OID:
		return binary(16, 0)
	case types.Int4.OID:
		return binary(32, 0)
	case types.Int8.OID:
		return binary(64, 0)
	case types.Float4.OID:
		return binary(24, nil)
	case types.Float8.OID:
		return binary(53, nil)
	case types.Numeric.OID:
		return row{"numeric_precision": when(given, size>>16), "numeric_precision_radix": 10,
			"numeric_scale": when(given, size&0xffff)}
	case types.Text.OID, types.Varchar.OID, types.Bpchar.OID:
		return row{"character_maximum_length": when(given, size), "character_octet_length": either(given, 4*size, 1<<30)}
	case types.Bit.OID, types.Varbit.OID:
		return row{"character_maximum_length": when(given, typmod)}
	case types.Date.OID:
		return row{"datetime_precision": 0}
	case types.Time.OID, types.TimeTZ.OID, types.Timestamp.OID, types.TimestampTZ.OID:
		return row{"datetime_precision": either(given, typmod, 6)}
	case types.Interval.OID:
		_, fields, _ := strings.Cut(types.Interval.Format(typmod), " ")
		return row{"datetime_precision": min(typmod&0xffff, 6), "interval_type": when(fields != "", strings.ToUpper(fields))}
	}
	return row{}
}

// dataType returns the cells that name a type, with a prefix for those of its name in pg_type.
func (s *Snapshot) dataType(prefix string, oid catalog.OID) row {
	t := s.typeOf(int64(oid))
	switch {
	case t == nil:
		return row{"data_type": "USER-DEFINED"}
	case t.elem != 0 && t.held.Size == -1:
		return s.named(prefix, t.schema, t.name).with(row{"data_type": "ARRAY"})
	}
	return s.named(prefix, t.schema, t.name).
		with(row{"data_type": either(t.schema == catalog.SystemSchema, t.held.String(), "USER-DEFINED")})
}

// columnType is dataType with the measures. A domain gives way to the type that it is over.
func (s *Snapshot) columnType(oid catalog.OID, typmod int32) row {
	if t := s.typeOf(int64(oid)); t != nil && t.kind == 'd' {
		return s.columnType(t.value.typeOID, t.value.Type.Typmod).with(s.named("domain", t.schema, t.name))
	}
	return s.dataType("udt", oid).with(measures(oid, typmod))
}

func standardColumnRows(s *Snapshot, add adder) {
	s.columnRows(s.standardRelations("rv"), add, func(r *relation, a attribute) bool { return s.showsColumn(r.Object, a.Name) })
}

func typeUsageRows(s *Snapshot, add adder) {
	s.columnRows(s.relations("rv"), add, func(_ *relation, a attribute) bool { return s.ownsType(a.typeOID, true) })
}

func (s *Snapshot) columnRows(relations []*relation, add adder, shown func(*relation, attribute) bool) {
	for _, r := range relations {
		name := s.named("table", r.Schema, r.Name)
		for _, a := range r.attributes() {
			if !shown(r, a) {
				continue
			}
			t, initial := s.typeOf(int64(a.typeOID)), s.defaultOf(r.Object, a.Column, false)
			cells := s.columnType(a.typeOID, a.Type.Typmod).with(name).with(row{
				"column_name": a.Name, "ordinal_position": a.ID, "column_default": when(!a.Generated, initial),
				"is_nullable":    yesOrNo(!a.NotNull && (t == nil || !t.value.NotNull)),
				"dtd_identifier": fmt.Sprint(a.ID), "is_self_referencing": "NO", "is_identity": yesOrNo(a.Identity != ""),
				"identity_cycle": "NO",
				"is_generated":   either(a.Generated, "ALWAYS", "NEVER"), "generation_expression": when(a.Generated, initial),
				"is_updatable": lazy(func() any { return yesOrNo(s.isColumnWritable(r, a.ID)) }),
			})
			if c := s.Catalog.Collation(a.Collation); c.Key != catalog.DefaultCollation {
				cells.with(s.named("collation", c.Schema, c.Name))
			}
			if a.Identity != "" {
				c := s.Catalog.Object(a.Sequence).Sequence().Counter.State()
				cells.with(row{
					"identity_generation": either(a.Identity == "a", "ALWAYS", "BY DEFAULT"),
					"identity_start":      fmt.Sprint(c.Start), "identity_increment": fmt.Sprint(c.Increment),
					"identity_maximum": fmt.Sprint(c.Largest), "identity_minimum": fmt.Sprint(c.Least),
					"identity_cycle": yesOrNo(c.Cycle),
				})
			}
			add(cells)
		}
	}
}

func domainUsageRows(s *Snapshot, add adder) {
	s.columnRows(s.relations("rv"), add, func(_ *relation, a attribute) bool {
		t := s.typeOf(int64(a.typeOID))
		return t != nil && t.kind == 'd' && s.ownsType(a.typeOID, false)
	})
}

func domainRows(s *Snapshot, add adder) {
	for _, o := range s.Catalog.OfKind(catalog.Domain) {
		add(s.columnType(catalog.OID(o.TypeOID()), types.NoTypmod).
			with(row{"domain_default": s.defaultOf(o, o.Columns()[0], false), "dtd_identifier": "1"}))
	}
}

func domainBaseRows(s *Snapshot, add adder) {
	for _, o := range s.Catalog.OfKind(catalog.Domain) {
		if oid := catalog.OID(o.TypeOID()); s.ownsType(oid, true) {
			add(s.columnType(oid, types.NoTypmod))
		}
	}
}

func standardSequenceRows(s *Snapshot, add adder) {
	for _, r := range s.standardRelations("S") {
		table, c := s.Catalog.Object(r.Owner), r.Sequence().Counter.State()
		if table == nil || !slices.ContainsFunc(table.Columns(), func(c catalog.Column) bool {
			return c.Sequence == r.OID && c.Identity != ""
		}) {
			add(s.columnType(catalog.OID(c.Type.OID), types.NoTypmod).with(s.named("sequence", r.Schema, r.Name)).with(row{
				"start_value": fmt.Sprint(c.Start), "minimum_value": fmt.Sprint(c.Least),
				"maximum_value": fmt.Sprint(c.Largest),
				"increment":     fmt.Sprint(c.Increment), "cycle_option": yesOrNo(c.Cycle),
			}))
		}
	}
}

func (s *Snapshot) specific(r *routine) row {
	return s.named("specific", r.schema, fmt.Sprint(r.name, "_", r.oid))
}

func (s *Snapshot) standardRoutines() []*routine {
	return slices.DeleteFunc(s.routines(), func(r *routine) bool { return r.object != nil && !s.shows(r.object) })
}

func standardRoutineRows(s *Snapshot, add adder) {
	for _, r := range s.standardRoutines() {
		add(s.specific(r).with(s.named("routine", r.schema, r.name)).with(s.dataType("type_udt", r.result)).with(row{
			"routine_type": map[byte]any{'f': "FUNCTION", 'p': "PROCEDURE"}[r.kind], "dtd_identifier": "0",
			"routine_body":       either(r.language == "sql", "SQL", "EXTERNAL"),
			"routine_definition": when(s.rights().ActsAs(ownerOf(r.object)), r.source),
			"external_language":  strings.ToUpper(r.language), "parameter_style": "GENERAL",
			"is_deterministic": yesOrNo(r.volatility == 'i'), "sql_data_access": "MODIFIES",
			"is_null_call": yesOrNo(r.strict), "schema_level_routine": "YES", "max_dynamic_result_sets": 0,
			"security_type": either(r.isDefiner(), "DEFINER", "INVOKER"), "as_locator": "NO", "is_udt_dependent": "NO",
		}))
	}
}

func parameterRows(s *Snapshot, add adder) {
	for _, r := range s.standardRoutines() {
		for i, p := range r.params {
			cells := s.specific(r).with(s.dataType("udt", p.typeOID)).with(row{
				"ordinal_position": i + 1, "parameter_mode": either(p.mode == 'b', "INOUT", either(p.isInput(), "IN", "OUT")),
				"is_result": "NO", "as_locator": "NO",
				"parameter_name": when(p.name != "", p.name), "dtd_identifier": fmt.Sprint(i + 1),
			})
			if p.initial != nil && s.rights().ActsAs(ownerOf(r.object)) {
				cells["parameter_default"] = lazy(func() any { return s.parameterDefault(p) })
			}
			add(cells)
		}
	}
}
