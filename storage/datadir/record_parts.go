package datadir

import (
	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// The stored forms of types, columns, constraints and counters.

type typeRecord struct {
	OID     uint32 `json:",omitempty"`
	Array   bool   `json:",omitempty"`
	Typmod  int32
	Nesting types.Nesting `json:",omitempty"`
	Parts   []paramRecord `json:",omitempty"`
	Origin  originRecord  `json:",omitzero"`
}

type originRecord struct{ Pack, Name, Layout string }

func recordOfType(t catalog.TypeRef) typeRecord {
	parts := each(t.Parts, recordOfParam)
	origin := originRecord(t.Origin)
	return typeRecord{OID: t.OID, Array: t.Array, Typmod: t.Typmod, Nesting: t.Nesting, Parts: parts, Origin: origin}
}

func (r typeRecord) typeRef() catalog.TypeRef {
	parts := each(r.Parts, paramRecord.param)
	origin := catalog.TypeOrigin(r.Origin)
	return catalog.TypeRef{OID: r.OID, Array: r.Array, Typmod: r.Typmod, Nesting: r.Nesting, Parts: parts, Origin: origin}
}

type paramRecord struct {
	Name    string `json:",omitempty"`
	Type    typeRecord
	Default *textRecord `json:",omitempty"`
}

func recordOfParam(p catalog.Param) paramRecord {
	return paramRecord{Name: p.Name, Type: recordOfType(p.Type), Default: recordOfText(p.Default)}
}

func (r paramRecord) param() catalog.Param {
	return catalog.Param{Name: r.Name, Type: r.Type.typeRef(), Default: r.Default.text()}
}

type labelRecord struct {
	Name string
	Rank int64
}

func recordOfLabel(l types.Label) labelRecord { return labelRecord(l) }
func (r labelRecord) label() types.Label      { return types.Label(r) }

type columnRecord struct {
	ID        int
	Name      string
	Type      typeRecord
	NotNull   bool         `json:",omitempty"`
	Default   *textRecord  `json:",omitempty"`
	Comment   string       `json:",omitempty"`
	Collation string       `json:",omitempty"`
	Sequence  catalog.OID  `json:",omitempty"`
	Identity  string       `json:",omitempty"`
	Generated bool         `json:",omitempty"`
	AnyCase   bool         `json:",omitempty"`
	Tuning    tuningRecord `json:",omitzero"`
}

type tuningRecord struct {
	Storage, Compression string   `json:",omitempty"`
	Statistics           int      `json:",omitempty"`
	Options              []string `json:",omitempty"`
}

func recordOfColumn(c catalog.Column) columnRecord {
	return columnRecord{
		ID:        c.ID,
		Name:      c.Name,
		Type:      recordOfType(c.Type),
		NotNull:   c.NotNull,
		Default:   recordOfText(c.Default),
		Comment:   c.Comment,
		Collation: c.Collation,
		Sequence:  c.Sequence,
		Identity:  c.Identity,
		Generated: c.Generated,
		AnyCase:   c.AnyCase,
		Tuning:    tuningRecord(c.Tuning),
	}
}

func (r columnRecord) column() catalog.Column {
	return catalog.Column{
		ID:        r.ID,
		Name:      r.Name,
		Type:      r.Type.typeRef(),
		NotNull:   r.NotNull,
		Default:   r.Default.text(),
		Comment:   r.Comment,
		Collation: r.Collation,
		Sequence:  r.Sequence,
		Identity:  r.Identity,
		Generated: r.Generated,
		AnyCase:   r.AnyCase,
		Tuning:    catalog.Tuning(r.Tuning),
	}
}

type constraintRecord struct {
	OID                  catalog.OID
	Kind                 catalog.ConstraintKind
	Name                 string
	Columns              []int       `json:",omitempty"`
	Check                *textRecord `json:",omitempty"`
	Comment              string      `json:",omitempty"`
	Included             []int       `json:",omitempty"`
	NoInherit            bool        `json:",omitempty"`
	IndexOptions         []string    `json:",omitempty"`
	IndexComment         string      `json:",omitempty"`
	NullsNotDistinct     bool        `json:",omitempty"`
	Deferrable, Deferred bool        `json:",omitempty"`
	NotValid             bool        `json:",omitempty"`
	Inherits             catalog.OID `json:",omitempty"`
	SetOnDelete          []int       `json:",omitempty"`
	Parent               catalog.OID `json:",omitempty"`
	ParentColumns        []int       `json:",omitempty"`
	MatchFull            bool        `json:",omitempty"`
	OnUpdate, OnDelete   string      `json:",omitempty"`
}

func recordOfConstraint(c catalog.Constraint) constraintRecord {
	return constraintRecord{
		OID:              c.OID,
		Kind:             c.Kind,
		Name:             c.Name,
		Columns:          c.Columns,
		Check:            recordOfText(c.Check),
		Comment:          c.Comment,
		Included:         c.Included,
		NoInherit:        c.NoInherit,
		IndexOptions:     c.IndexOptions,
		IndexComment:     c.IndexComment,
		NullsNotDistinct: c.NullsNotDistinct,
		Deferrable:       c.Deferrable,
		NotValid:         c.NotValid,
		Deferred:         c.Deferred,
		Parent:           c.Parent,
		ParentColumns:    c.ParentColumns,
		MatchFull:        c.MatchFull,
		OnUpdate:         c.OnUpdate,
		OnDelete:         c.OnDelete,
		SetOnDelete:      c.SetOnDelete,
		Inherits:         c.Inherits,
	}
}

func (r constraintRecord) constraint() catalog.Constraint {
	return catalog.Constraint{
		OID:              r.OID,
		Kind:             r.Kind,
		Name:             r.Name,
		Columns:          r.Columns,
		Check:            r.Check.text(),
		Comment:          r.Comment,
		Included:         r.Included,
		NoInherit:        r.NoInherit,
		IndexOptions:     r.IndexOptions,
		IndexComment:     r.IndexComment,
		NullsNotDistinct: r.NullsNotDistinct,
		Deferrable:       r.Deferrable,
		NotValid:         r.NotValid,
		Deferred:         r.Deferred,
		Parent:           r.Parent,
		ParentColumns:    r.ParentColumns,
		MatchFull:        r.MatchFull,
		OnUpdate:         r.OnUpdate,
		OnDelete:         r.OnDelete,
		SetOnDelete:      r.SetOnDelete,
		Inherits:         r.Inherits,
	}
}

type counterRecord struct {
	Type                             typeRecord
	Start, Increment, Least, Largest int64
	Cycle                            bool
	Cache                            int64 `json:",omitempty"`
	Last                             int64
	Called                           bool
}

func recordOfCounter(s catalog.CounterState) *counterRecord {
	return &counterRecord{
		Type:      recordOfType(s.Type),
		Start:     s.Start,
		Increment: s.Increment,
		Least:     s.Least,
		Largest:   s.Largest,
		Cycle:     s.Cycle,
		Cache:     s.Cache,
		Last:      s.Last,
		Called:    s.Called,
	}
}

func (r *counterRecord) state() catalog.CounterState {
	return catalog.CounterState{
		Type:      r.Type.typeRef(),
		Start:     r.Start,
		Increment: r.Increment,
		Least:     r.Least,
		Largest:   r.Largest,
		Cycle:     r.Cycle,
		Cache:     r.Cache,
		Last:      r.Last,
		Called:    r.Called,
	}
}
