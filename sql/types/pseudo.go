package types

// Unknown is the type of a string literal or a NULL until its context gives it one.
var Unknown = New(Type{OID: 705, Name: "unknown", Kind: KindBytes, Size: -2, Category: CategoryUnknown, Codec: textCodec})

// Void is the result of a function that has none.
var Void = New(Type{OID: 2278, Name: "void", Kind: KindBytes, Size: 4, Category: CategoryPseudo, Codec: textCodec,
	Incomparable: true})

// RefCursor is the name of a cursor.
var RefCursor = New(Type{
	OID: 1790, ArrayOID: 2201, Name: "refcursor", Kind: KindBytes, Size: -1, Category: CategoryUser,
	Codec: textCodec, Incomparable: true,
})

// Pseudo-types stand only in signatures. A call replaces each with the type of
// an argument, by PostgreSQL's rules for polymorphism.
var (
	Any                   = pseudo(2276, `"any"`)
	AnyElement            = pseudo(2283, "anyelement")
	AnyArray              = pseudo(2277, "anyarray")
	AnyNonArray           = pseudo(2776, "anynonarray")
	AnyEnum               = pseudo(3500, "anyenum")
	AnyRange              = pseudo(3831, "anyrange")
	AnyCompatible         = pseudo(5077, "anycompatible")
	AnyCompatibleArray    = pseudo(5078, "anycompatiblearray")
	AnyCompatibleNonArray = pseudo(5079, "anycompatiblenonarray")
	// AnyMap takes a map, and AnyMapKey and AnyMapValue stand for the types in it.
	AnyMap      = pseudo(0, "anymap")
	AnyMapKey   = pseudo(0, "anymapkey")
	AnyMapValue = pseudo(0, "anymapvalue")
	// Lambda takes x -> body, for a builder.
	Lambda = pseudo(0, "lambda")
	// AnyRecord takes any row. As a result, it asks for a column definition list.
	AnyRecord = pseudo(2249, "record")
	// Trigger is the declared result of a function that only triggers call.
	Trigger = &Type{OID: 2279, Name: "trigger", Kind: KindBytes, Size: 4, Category: CategoryPseudo}
)

func pseudo(oid uint32, name string) *Type {
	return &Type{OID: oid, Name: name, Kind: KindBytes, Size: -1, Category: CategoryPseudo}
}

// IsPseudo reports whether t stands only in signatures.
func (t *Type) IsPseudo() bool { return t.Codec == nil }
