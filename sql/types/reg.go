package types

import (
	"strings"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// These are OIDs that read and print as the names of what they stand for.
var (
	RegType  = objectReference("regtype", 2206, 2211)
	RegClass = objectReference("regclass", 2205, 2210)

	RegProc      = objectReference("regproc", 24, 1008)
	RegProcedure = objectReference("regprocedure", 2202, 2207)
	RegNamespace = objectReference("regnamespace", 4089, 4090)
	RegRole      = objectReference("regrole", 4096, 4097)
	RegOper      = objectReference("regoper", 2203, 2208)
	RegOperator  = objectReference("regoperator", 2204, 2209)
	RegCollation = objectReference("regcollation", 4191, 4192)

	RegConfig     = objectReference("regconfig", 3734, 3735)
	RegDictionary = objectReference("regdictionary", 3769, 3770)
)

// NamesObjects reports whether t is one of these.
func (t *Type) NamesObjects() bool {
	switch t {
	case RegType, RegClass, RegProc, RegProcedure, RegNamespace, RegRole, RegOper, RegOperator, RegCollation,
		RegConfig, RegDictionary:
		return true
	}
	return false
}

func objectReference(class string, oid, arrayOID uint32) *Type {
	number := OID.Codec.(*Codec[int64])
	codec, none := *number, "-"
	if class == "regoper" || class == "regoperator" { // "-" is an operator
		none = "0"
	}
	codec.Parse = func(text string, s *Settings) (int64, error) {
		if text == none {
			return 0, nil
		}
		if s.Objects == nil || text != "" && strings.Trim(text, "0123456789") == "" {
			return number.Parse(text, s)
		}
		n, err := s.Objects.ObjectOID(class, text)
		if class == "regclass" && pgerr.Is(err, pgerr.InvalidSchemaName) { // unlike a function that takes a name as text
			err = pgerr.New(pgerr.UndefinedTable, `relation "%s" does not exist`, text)
		}
		return int64(n), err
	}
	codec.Append = func(dst []byte, n int64, s *Settings) []byte {
		if n == 0 {
			return append(dst, none...)
		}
		if s.Objects != nil {
			if name := s.Objects.ObjectName(class, uint32(n)); name != "" {
				return append(dst, name...)
			}
		}
		return number.Append(dst, n, s)
	}
	return New(Type{OID: oid, ArrayOID: arrayOID, Name: class, Kind: KindInt, Size: 4, Category: CategoryNumeric,
		Codec: &codec})
}
