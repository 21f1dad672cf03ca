package syscat

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/pgsparkd/pgsparkd/sql/sqlhash"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// The types that only the catalogs use.
var (
	int2Vector = vectorType("int2vector", 22, types.Int2)
	oidVector  = vectorType("oidvector", 30, types.OID)
	xidType    = types.New(types.Type{OID: 28, ArrayOID: 1011, Name: "xid", Kind: types.KindInt, Size: 4,
		Category: types.CategoryUser, Codec: types.OID.Codec})
	aclItem = types.New(types.Type{OID: 1033, ArrayOID: 1034, Name: "aclitem", Kind: types.KindBytes, Size: 16,
		Category: types.CategoryUser, Codec: types.Text.Codec})
	// nodeTree holds a [node].
	nodeTree = types.New(types.Type{OID: 194, Name: "pg_node_tree", Kind: types.KindBytes, Size: -1,
		Category: types.CategoryInternal, Codec: types.Text.Codec})
	lsnType = types.New(types.Type{OID: 3220, ArrayOID: 3221, Name: "pg_lsn", Kind: types.KindInt, Size: 8,
		Category: types.CategoryUser, Codec: lsnCodec()})
)

// vectorType returns an array type that counts from 0, and is written with spaces.
func vectorType(name string, oid uint32, elem *types.Type) *types.Type {
	codec := *elem.Array().Codec.(*types.Codec[*types.ArrayValue])
	codec.Parse = func(text string, s *types.Settings) (*types.ArrayValue, error) {
		var elems []types.Value
		for word := range strings.FieldsSeq(text) {
			value, err := elem.Codec.ParseValue(word, s)
			if err != nil {
				return nil, err
			}
			elems = append(elems, value)
		}
		return fromZero(types.NewArray(elems...)), nil
	}
	codec.Append = func(dst []byte, a *types.ArrayValue, s *types.Settings) []byte {
		for i, value := range a.Elems {
			if i > 0 {
				dst = append(dst, ' ')
			}
			if value != nil {
				dst = elem.Codec.AppendValue(dst, value, s)
			}
		}
		return dst
	}
	return &types.Type{
		OID: oid, Name: name, Kind: types.KindArray, Size: -1, Category: types.CategoryArray, Elem: elem, Codec: &codec,
	}
}

func fromZero(a *types.ArrayValue) *types.ArrayValue {
	for i := range a.Dims {
		a.Dims[i].Lower = 0
	}
	return a
}

func lsnCodec() *types.Codec[int64] {
	codec := *types.Int8.Codec.(*types.Codec[int64])
	codec.Parse = func(text string, _ *types.Settings) (int64, error) {
		first, second, _ := strings.Cut(text, "/")
		high, highErr := strconv.ParseUint(first, 16, 32)
		low, lowErr := strconv.ParseUint(second, 16, 32)
		if highErr != nil || lowErr != nil {
			return 0, number.SyntaxError("pg_lsn", text)
		}
		return int64(high<<32 | low), nil
	}
	codec.Append = func(dst []byte, n int64, _ *types.Settings) []byte {
		return fmt.Appendf(dst, "%X/%X", uint64(n)>>32, uint32(n))
	}
	return &codec
}

const cstringOID, internalOID = 2275, 2281

func injectTypes(x *ext.Extensions) {
	x.InjectType(int2Vector, oidVector, xidType, aclItem, nodeTree, lsnType, types.TID)
	// No value has these types, but clients name them to leave out the functions that return them.
	for _, t := range []types.Type{{Name: "event_trigger", OID: 3838}, {Name: "internal", OID: internalOID}, {Name: "cstring", OID: cstringOID}} {
		t.Kind, t.Size, t.Category = types.KindBytes, 4, types.CategoryPseudo
		x.InjectType(&t)
	}
	sqlhash.Inject(x, "hashoidvector", "extended", oidVector)
	sqlhash.Inject(x, "pg_lsn_hash", "_extended", lsnType)
	kernel.InjectComparisons(x, "oidvector", oidVector, oidVector)
	kernel.InjectComparisons(x, "xid", xidType, xidType)
	isNumbered := func(id, n int64) (bool, error) { return id == int64(uint32(n)), nil }
	isNotNumbered := func(id, n int64) (bool, error) { return id != int64(uint32(n)), nil }
	x.InjectOperator("=", ext.Func2("xideqint4", isNumbered).
		Signature(types.Bool, xidType, types.Int4).Doc("Whether a transaction has this number."))
	x.InjectOperator("<>", ext.Func2("xidneqint4", isNotNumbered).
		Signature(types.Bool, xidType, types.Int4).Doc("Whether a transaction has another number."))
	kernel.InjectComparisons(x, "tid", types.TID, types.TID)
	kernel.InjectMinMax(x, types.TID)
	kernel.InjectComparisons(x, "aclitem", aclItem, aclItem)
	x.InjectRelabel(ext.Implicit, types.RegOper, types.RegOperator)
	x.InjectRelabel(ext.Implicit, types.RegOperator, types.RegOper)
	x.InjectRelabel(ext.Implicit, nodeTree, types.Text)
	x.InjectRelabel(ext.Implicit, types.RegProc, types.RegProcedure)
	x.InjectRelabel(ext.Implicit, types.RegProcedure, types.RegProc)
}

// typeNamed returns a type of relations.txt.
func typeNamed(name string) *types.Type {
	if elem, isArray := strings.CutPrefix(name, "_"); isArray {
		return typeNamed(elem).Array()
	}
	for _, t := range []*types.Type{
		types.Bool, types.Bytea, types.Char, types.Float4, types.Float8, types.Inet, types.AnyRecord, types.Int2, types.Int4, types.Int8, types.Interval, types.Name,
		types.Numeric, types.OID, types.Text, types.TimestampTZ, types.Varchar, types.Void, int2Vector, oidVector, xidType, aclItem, nodeTree, lsnType,
		types.RegClass, types.RegType, types.RegProc, types.RegProcedure, types.RegNamespace, types.RegRole, types.RegOper, types.RegOperator, types.RegCollation,
	} {
		if t.Name == name {
			return t
		}
	}
	panic(pgerr.New(pgerr.InternalError, "the catalogs have no type %s", name))
}
