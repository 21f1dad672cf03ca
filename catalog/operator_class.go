package catalog

// OperatorClassDetail is that of an operator class for hash partitions. Its text is the call that hashes "value".
type OperatorClassDetail struct {
	StoredSQL
	Type TypeRef
	// Hash is the function of a value and a seed.
	Hash OID
}

// OperatorClass returns nil for another kind.
func (o *Object) OperatorClass() *OperatorClassDetail { return detailAs[*OperatorClassDetail](o) }

func (d *OperatorClassDetail) shallowCopy() Detail { return new(*d) }
func (d *OperatorClassDetail) unshare()            {}

// HashClass returns the operator class made with SQL that hashes a part of a key, or nil.
func (c *Catalog) HashClass(part KeyPart) *Object {
	for _, use := range part.Text.Uses {
		if use.Class == OperatorClass.Class() {
			return c.Object(use.OID)
		}
	}
	return nil
}
