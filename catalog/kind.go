package catalog

import (
	"maps"
	"reflect"
	"slices"
)

// Kind is what an object is, in the words of SQL.
type Kind string

// The kinds of object.
const (
	Table            Kind = "table"
	View             Kind = "view"
	MaterializedView Kind = "materialized view"
	Sequence         Kind = "sequence"
	Index            Kind = "index"
	Composite        Kind = "composite type"
	Enum             Kind = "enum type"
	Domain           Kind = "domain"
	Function         Kind = "function"
	Procedure        Kind = "procedure"
	Aggregate        Kind = "aggregate"
	Operator         Kind = "operator"
	TriggerKind      Kind = "trigger"
	Policy           Kind = "policy"
	CollationKind    Kind = "collation"
	SearchConfig     Kind = "text search configuration"
	SearchDictionary Kind = "text search dictionary"
	Statistics       Kind = "statistics"
	OperatorClass    Kind = "operator class"
	Cast             Kind = "cast"
	Extension        Kind = "extension"
	Schema           Kind = "schema"
	Role             Kind = "role"
	Database         Kind = "database"
)

// Class is a set of kinds whose objects share one space of names.
type Class string

// The classes. A kind that is in none of the first three is a class of its own.
const (
	Relations Class = "relation"
	Types     Class = "type"
	Routines  Class = "routine"
	Operators Class = Class(Operator)
	Casts     Class = Class(Cast)
)

// Class returns the space of names that objects of the kind are in.
func (k Kind) Class() Class {
	switch k {
	case Table, View, MaterializedView, Sequence, Index:
		return Relations
	case Composite, Enum, Domain:
		return Types
	case Function, Procedure, Aggregate:
		return Routines
	}
	return Class(k)
}

// details lists all kinds, with the type of the detail of each.
var details = map[Kind]reflect.Type{
	Table:            reflect.TypeFor[TableDetail](),
	View:             reflect.TypeFor[ViewDetail](),
	MaterializedView: reflect.TypeFor[MaterializedViewDetail](),
	Sequence:         reflect.TypeFor[SequenceDetail](),
	Index:            reflect.TypeFor[IndexDetail](),
	Composite:        reflect.TypeFor[CompositeDetail](),
	Enum:             reflect.TypeFor[EnumDetail](),
	Domain:           reflect.TypeFor[DomainDetail](),
	Function:         reflect.TypeFor[FunctionDetail](),
	Procedure:        reflect.TypeFor[FunctionDetail](),
	Aggregate:        reflect.TypeFor[AggregateDetail](),
	Operator:         reflect.TypeFor[OperatorDetail](),
	TriggerKind:      reflect.TypeFor[TriggerDetail](),
	Policy:           reflect.TypeFor[PolicyDetail](),
	CollationKind:    reflect.TypeFor[CollationDetail](),
	SearchConfig:     reflect.TypeFor[SearchConfigDetail](),
	SearchDictionary: reflect.TypeFor[SearchDictionaryDetail](),
	Statistics:       reflect.TypeFor[StatisticsDetail](),
	OperatorClass:    reflect.TypeFor[OperatorClassDetail](),
	Cast:             reflect.TypeFor[CastDetail](),
	Role:             reflect.TypeFor[RoleDetail](),
	Database:         reflect.TypeFor[DatabaseDetail](),
	Extension:        nil,
	Schema:           nil,
}

// Kinds lists them all.
var Kinds = slices.Sorted(maps.Keys(details))

// NewDetail returns an empty detail of the type that objects of the kind have, or nil if they have none.
func NewDetail(k Kind) Detail {
	if details[k] == nil {
		return nil
	}
	return reflect.New(details[k]).Interface().(Detail)
}
