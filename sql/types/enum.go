package types

import (
	"cmp"
	"slices"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// Label is a value of an enum. It is held as its Rank, which gives the order and lasts through a rename.
type Label struct {
	Name string
	Rank int64
}

// Enum returns the type that has these labels, which are in order. Its arrays have the OID after its own.
func Enum(name string, oid uint32, labels []Label) *Type {
	parse := func(text string, _ *Settings) (int64, error) {
		if i := slices.IndexFunc(labels, func(l Label) bool { return l.Name == text }); i >= 0 {
			return labels[i].Rank, nil
		}
		return 0, pgerr.New(pgerr.InvalidTextRepresentation, `invalid input value for enum %s: "%s"`, name, text)
	}
	write := func(dst []byte, rank int64) []byte {
		i, _ := slices.BinarySearchFunc(labels, rank, func(l Label, rank int64) int { return cmp.Compare(l.Rank, rank) })
		return append(dst, labels[i].Name...)
	}
	return New(Type{OID: oid, ArrayOID: oid + 1, Name: name, Kind: KindInt, Size: 4, Category: CategoryEnum, Labels: labels,
		Codec: &Codec[int64]{
			Parse: parse,
			ParseBinary: func(data []byte) (int64, error) {
				label, err := DecodeText(data)
				if err != nil {
					return 0, err
				}
				return parse(label, nil)
			},
			Append: func(dst []byte, rank int64, _ *Settings) []byte { return write(dst, rank) }, AppendBinary: write,
		}})
}
