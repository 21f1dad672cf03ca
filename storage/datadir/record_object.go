package datadir

import (
	"fmt"
	"slices"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/storage/managed"
)

// objectRecord is the stored form of an object of any kind. The names of its fields, and of those of the records
// within it, are the format: one may be added, and none renamed.
type objectRecord struct {
	OID      catalog.OID
	Kind     catalog.Kind
	Schema   string `json:",omitempty"`
	Name     string
	Comment  string      `json:",omitempty"`
	Owner    catalog.OID `json:",omitempty"`
	Inherits catalog.OID `json:",omitempty"`

	OwnerRole catalog.OID `json:",omitempty"`
	// Grants are the default ones if they are left out, and none if they are empty.
	Grants       []grantRecord     `json:",omitzero"`
	ColumnGrants []columnACLRecord `json:",omitempty"`

	Columns                        []columnRecord     `json:",omitempty"`
	LastColumn                     int                `json:",omitempty"`
	Constraints                    []constraintRecord `json:",omitempty"`
	Text                           *textRecord        `json:",omitempty"`
	Routine                        *routineRecord     `json:",omitempty"`
	Labels                         []labelRecord      `json:",omitempty"`
	Counter                        *counterRecord     `json:",omitempty"`
	Role                           *roleRecord        `json:",omitempty"`
	Trigger                        *triggerRecord     `json:",omitempty"`
	Policy                         *policyRecord      `json:",omitempty"`
	RowSecurity, ForcesRowSecurity bool               `json:",omitempty"`
	ReplicaIdentity                string             `json:",omitempty"`
	ReplicaKey                     catalog.OID        `json:",omitempty"`
	Partitioning                   partitioningRecord `json:",omitzero"`
	Bound                          *boundRecord       `json:",omitempty"`
	OwningColumn                   int                `json:",omitempty"`
	ClusteredOn                    catalog.OID        `json:",omitempty"`
	NotValid                       bool               `json:",omitempty"`
	Collation                      *collationRecord   `json:",omitempty"`
	IgnoredKeys                    []catalog.OID      `json:",omitempty"`
	Settings                       []string           `json:",omitempty"`
	PacksBySuperuser               bool               `json:",omitempty"`
	Unpopulated                    bool               `json:",omitempty"`
	Unlogged                       bool               `json:",omitempty"`
	StorageOptions                 []string           `json:",omitempty"`
	OnCommit                       string             `json:",omitempty"`

	Mapping          []mappingRecord   `json:",omitempty"`
	Dictionary       *dictionaryRecord `json:",omitempty"`
	StatisticsTarget int               `json:",omitempty"`
	OperatorClass    *classRecord      `json:",omitempty"`

	Provider string            `json:",omitempty"`
	Options  map[string]string `json:",omitempty"`
	// FromFiles and OnSpark tell the provider in a record that has no Provider.
	FromFiles, OnSpark bool `json:",omitempty"`
	// Parts is set only in format 1.
	Parts managed.Format1Parts `json:",omitempty"`
}

// routineRecord is for functions, aggregates, operators and casts.
type routineRecord struct {
	Params   []paramRecord `json:",omitempty"`
	Outputs  []paramRecord `json:",omitempty"`
	Result   typeRecord
	Variadic bool `json:",omitempty"`

	Modes           string   `json:",omitempty"`
	Settings        []string `json:",omitempty"`
	SetOf           bool     `json:",omitempty"`
	Strict          bool     `json:",omitempty"`
	Volatility      string   `json:",omitempty"`
	Language        string   `json:",omitempty"`
	SecurityDefiner bool     `json:",omitempty"`
	BindsLate       bool     `json:",omitempty"`
	Leakproof       bool     `json:",omitempty"`
	Parallel        string   `json:",omitempty"`
	Cost            float64  `json:",omitempty"`
	Rows            float64  `json:",omitempty"`

	// Calls is also an aggregate's step.
	Calls []string `json:",omitempty"`
	// Context is a cast's: 0 implicit, 1 assignment, 2 explicit.
	Context uint8       `json:",omitempty"`
	State   *typeRecord `json:",omitempty"`
	Initial *string     `json:",omitempty"`
	Final   []string    `json:",omitempty"`

	Inverse      []string `json:",omitempty"`
	FinalExtra   bool     `json:",omitempty"`
	IsOrderedSet bool     `json:",omitempty"`
	DirectParams int      `json:",omitempty"`
	// Moving has only the fields of a fold.
	Moving *routineRecord `json:",omitempty"`
}

type policyRecord struct {
	Command     string
	Restrictive bool `json:",omitempty"`
	Roles       []catalog.OID
	Check       *textRecord `json:",omitempty"`
}

type collationRecord struct {
	Provider           string
	Locale             string
	IsNondeterministic bool `json:",omitempty"`
}

type mappingRecord struct {
	Token      int
	Dictionary catalog.OID
}

type dictionaryRecord struct {
	Template string
	Options  []string `json:",omitempty"`
}

type classRecord struct {
	Type typeRecord
	Hash catalog.OID
}

type triggerRecord struct {
	Timing               catalog.TriggerTiming
	Events               catalog.TriggerEvent
	ForEachRow           bool  `json:",omitempty"`
	UpdateOf             []int `json:",omitempty"`
	Mode                 catalog.TriggerMode
	Function             catalog.OID
	Arguments            []string    `json:",omitempty"`
	OldTable, NewTable   string      `json:",omitempty"`
	IsConstraint         bool        `json:",omitempty"`
	Deferrable, Deferred bool        `json:",omitempty"`
	From                 catalog.OID `json:",omitempty"`
}

// recordOfObject leaves out the rows.
func recordOfObject(o *catalog.Object) objectRecord {
	r := objectRecord{
		OID:            o.OID,
		Kind:           o.Kind,
		Schema:         o.Schema,
		Name:           o.Name,
		Comment:        o.Comment,
		Owner:          o.Owner,
		Inherits:       o.Inherits,
		OwnerRole:      o.OwnerRole,
		Grants:         each(o.Grants, recordOfGrant),
		ColumnGrants:   each(o.ColumnGrants, recordOfColumnACL),
		Columns:        each(o.Columns(), recordOfColumn),
		LastColumn:     o.LastColumn(),
		Constraints:    each(o.Constraints(), recordOfConstraint),
		Text:           recordOfText(o.Text()),
		Unlogged:       o.IsUnlogged(),
		StorageOptions: o.StorageOptions(),
		Provider:       o.Provider,
		FromFiles:      o.IsExternal(),
		OnSpark:        o.Provider == catalog.SparkProvider,
	}
	if s := o.Signature(); s != nil {
		r.Routine = &routineRecord{
			Params:   each(s.Params, recordOfParam),
			Variadic: s.Variadic,
			Result:   recordOfType(s.Result),
		}
	}
	if defaults := o.SessionDefaults(); defaults != nil {
		r.Settings, r.PacksBySuperuser = defaults.Settings, defaults.PacksBySuperuser
	}
	switch d := o.Detail.(type) {
	case *catalog.TableDetail:
		r.OnCommit, r.Options, r.IgnoredKeys = d.OnCommit, d.Options, d.IgnoredKeys
		r.RowSecurity, r.ForcesRowSecurity = d.RowSecurity.Enabled, d.RowSecurity.Forced
		r.ReplicaIdentity, r.ReplicaKey = d.ReplicaIdentity, d.ReplicaKey
		r.Partitioning, r.Bound, r.ClusteredOn = recordOfPartitioning(d.Partitioning), recordOfBound(d.Bound), d.ClusteredOn
	case *catalog.IndexDetail:
		r.NotValid = d.NotValid
	case *catalog.CollationDetail:
		r.Collation = new(collationRecord(*d))
	case *catalog.SearchConfigDetail:
		r.Mapping = each(d.Mapping, func(m catalog.TokenMapping) mappingRecord { return mappingRecord(m) })
	case *catalog.SearchDictionaryDetail:
		r.Dictionary = new(dictionaryRecord(*d))
	case *catalog.StatisticsDetail:
		r.StatisticsTarget = d.Target
	case *catalog.OperatorClassDetail:
		r.OperatorClass = &classRecord{recordOfType(d.Type), d.Hash}
	case *catalog.PolicyDetail:
		r.Policy = &policyRecord{d.Command, d.Restrictive, d.Roles, recordOfText(d.Check)}
	case *catalog.TriggerDetail:
		r.Trigger = new(triggerRecord(d.TriggerRule))
	case *catalog.MaterializedViewDetail:
		r.Unpopulated, r.ClusteredOn = d.Unpopulated, d.ClusteredOn
	case *catalog.SequenceDetail:
		r.Counter, r.OwningColumn = recordOfCounter(d.Counter.State()), d.Column
	case *catalog.EnumDetail:
		r.Labels = each(d.Labels, recordOfLabel)
	case *catalog.FunctionDetail:
		r.Routine.setFunction(d)
	case *catalog.AggregateDetail:
		r.Routine.setAggregate(d)
	case *catalog.OperatorDetail:
		r.Routine.Calls = d.Calls
	case *catalog.CastDetail:
		r.Routine.Calls, r.Routine.Context = d.Calls, uint8(d.Context)
	case *catalog.RoleDetail:
		r.Role = recordOfRole(d)
	}
	return r
}

func (r *routineRecord) setFunction(d *catalog.FunctionDetail) {
	r.Outputs, r.SetOf = each(d.Outputs, recordOfParam), d.SetOf
	r.Strict, r.Volatility, r.SecurityDefiner = d.Strict, d.Volatility, d.SecurityDefiner
	r.Language, r.BindsLate = d.Language, d.BindsLate
	r.Modes, r.Settings = d.Modes, d.Settings
	r.Leakproof, r.Parallel, r.Cost, r.Rows = d.Leakproof, d.Parallel, d.Cost, d.Rows
}

func (r *routineRecord) setAggregate(d *catalog.AggregateDetail) {
	r.setFold(&d.Fold)
	r.IsOrderedSet, r.DirectParams, r.Parallel = d.IsOrderedSet, d.DirectParams, d.Parallel
	if d.Moving != nil {
		r.Moving = &routineRecord{}
		r.Moving.setFold(d.Moving)
	}
}

func (r *routineRecord) setFold(f *catalog.Fold) {
	r.State, r.Initial = new(recordOfType(f.State)), f.Initial
	r.Calls, r.Inverse, r.Final, r.FinalExtra = f.Step, f.Inverse, f.Final, f.FinalExtra
}

// fold returns nil for a record that has none.
func (r *routineRecord) fold() *catalog.Fold {
	if r == nil || r.State == nil {
		return nil
	}
	return &catalog.Fold{
		State:      r.State.typeRef(),
		Initial:    r.Initial,
		Step:       r.Calls,
		Inverse:    r.Inverse,
		Final:      r.Final,
		FinalExtra: r.FinalExtra,
	}
}

// object returns one without rows.
func (r objectRecord) object() (*catalog.Object, error) {
	if !r.isWhole() {
		return nil, fmt.Errorf("the record of object %d lacks a part", r.OID)
	}
	return &catalog.Object{
		OID:      r.OID,
		Kind:     r.Kind,
		Schema:   r.Schema,
		Name:     r.Name,
		Comment:  r.Comment,
		Owner:    r.Owner,
		Inherits: r.Inherits,
		Access: catalog.Access{
			OwnerRole:    r.OwnerRole,
			Grants:       each(r.Grants, grantRecord.grant),
			ColumnGrants: each(r.ColumnGrants, columnACLRecord.columnACL),
		},
		Provider: r.provider(),
		Detail:   r.detail(),
	}, nil
}

// isWhole reports that the record has what its kind needs.
func (r objectRecord) isWhole() bool {
	switch r.Kind {
	case catalog.Sequence:
		return r.Counter != nil
	case catalog.Role:
		return r.Role != nil
	case catalog.Policy:
		return r.Policy != nil
	case catalog.CollationKind:
		return r.Collation != nil
	case catalog.SearchDictionary:
		return r.Dictionary != nil
	case catalog.Statistics:
		return r.Text != nil
	case catalog.OperatorClass:
		return r.OperatorClass != nil
	case catalog.TriggerKind:
		return r.Trigger != nil && r.Text != nil
	case catalog.Function, catalog.Procedure, catalog.Operator, catalog.Cast:
		return r.Routine != nil
	case catalog.Aggregate:
		return r.Routine != nil && r.Routine.State != nil
	}
	return slices.Contains(catalog.Kinds, r.Kind)
}

func (r objectRecord) provider() string {
	switch {
	case r.OnSpark:
		return catalog.SparkProvider
	case r.FromFiles && r.Provider == "":
		return catalog.FilesProvider
	}
	return r.Provider
}

func (r objectRecord) detail() catalog.Detail {
	var (
		columns     = catalog.ColumnList{Columns: each(r.Columns, columnRecord.column), LastColumn: r.LastColumn}
		constraints = catalog.ConstraintList{Constraints: each(r.Constraints, constraintRecord.constraint)}
		sql         = catalog.StoredSQL{Text: r.Text.text()}
		persistence = catalog.Persistence{Unlogged: r.Unlogged}
		parameters  = catalog.StorageParameters{StorageOptions: r.StorageOptions}
		defaults    = catalog.SessionDefaults{Settings: r.Settings, PacksBySuperuser: r.PacksBySuperuser}
	)
	switch r.Kind {
	case catalog.Table:
		return &catalog.TableDetail{
			ColumnList:        columns,
			ConstraintList:    constraints,
			Persistence:       persistence,
			StorageParameters: parameters,
			OnCommit:          r.OnCommit,
			Options:           r.Options,
			IgnoredKeys:       r.IgnoredKeys,
			RowSecurity:       catalog.RowSecurity{Enabled: r.RowSecurity, Forced: r.ForcesRowSecurity},
			ReplicaIdentity:   r.ReplicaIdentity,
			ReplicaKey:        r.ReplicaKey,
			Partitioning:      r.Partitioning.partitioning(),
			Bound:             r.Bound.bound(),
			Clustering:        catalog.Clustering{ClusteredOn: r.ClusteredOn},
		}
	case catalog.CollationKind:
		return new(catalog.CollationDetail(*r.Collation))
	case catalog.SearchConfig:
		mapping := each(r.Mapping, func(m mappingRecord) catalog.TokenMapping { return catalog.TokenMapping(m) })
		return &catalog.SearchConfigDetail{StoredSQL: sql, Mapping: mapping}
	case catalog.SearchDictionary:
		return new(catalog.SearchDictionaryDetail(*r.Dictionary))
	case catalog.Statistics:
		return &catalog.StatisticsDetail{StoredSQL: sql, Target: r.StatisticsTarget}
	case catalog.OperatorClass:
		class := r.OperatorClass
		return &catalog.OperatorClassDetail{StoredSQL: sql, Type: class.Type.typeRef(), Hash: class.Hash}
	case catalog.Policy:
		scope := catalog.PolicyScope{Command: r.Policy.Command, Restrictive: r.Policy.Restrictive, Roles: r.Policy.Roles}
		return &catalog.PolicyDetail{StoredSQL: sql, Check: r.Policy.Check.text(), PolicyScope: scope}
	case catalog.TriggerKind:
		return &catalog.TriggerDetail{StoredSQL: sql, TriggerRule: catalog.TriggerRule(*r.Trigger)}
	case catalog.View:
		return &catalog.ViewDetail{StoredSQL: sql, ColumnList: columns, StorageParameters: parameters}
	case catalog.MaterializedView:
		return &catalog.MaterializedViewDetail{
			StoredSQL:         sql,
			ColumnList:        columns,
			ConstraintList:    constraints,
			StorageParameters: parameters,
			Unpopulated:       r.Unpopulated,
			Clustering:        catalog.Clustering{ClusteredOn: r.ClusteredOn},
		}
	case catalog.Sequence:
		return &catalog.SequenceDetail{
			Counter:     catalog.NewCounter(r.Counter.state()),
			Column:      r.OwningColumn,
			Persistence: persistence,
		}
	case catalog.Index:
		return &catalog.IndexDetail{
			StoredSQL:         sql,
			ColumnList:        columns,
			Persistence:       persistence,
			StorageParameters: parameters,
			NotValid:          r.NotValid,
		}
	case catalog.Composite:
		return &catalog.CompositeDetail{ColumnList: columns}
	case catalog.Enum:
		return &catalog.EnumDetail{Labels: each(r.Labels, labelRecord.label)}
	case catalog.Domain:
		return &catalog.DomainDetail{ColumnList: columns, ConstraintList: constraints}
	case catalog.Function, catalog.Procedure, catalog.Aggregate, catalog.Operator, catalog.Cast:
		return r.Routine.detail(r.Kind, sql)
	case catalog.Role:
		return r.Role.detail(defaults)
	case catalog.Database:
		return &catalog.DatabaseDetail{SessionDefaults: defaults}
	}
	return nil
}

func (r *routineRecord) detail(kind catalog.Kind, sql catalog.StoredSQL) catalog.Detail {
	signature := catalog.Signature{
		Params:   each(r.Params, paramRecord.param),
		Variadic: r.Variadic,
		Result:   r.Result.typeRef(),
	}
	switch kind {
	case catalog.Aggregate:
		return &catalog.AggregateDetail{
			Signature:    signature,
			StoredSQL:    sql,
			Fold:         *r.fold(),
			Moving:       r.Moving.fold(),
			IsOrderedSet: r.IsOrderedSet,
			DirectParams: r.DirectParams,
			Parallel:     r.Parallel,
		}
	case catalog.Operator:
		return &catalog.OperatorDetail{Signature: signature, StoredSQL: sql, Calls: r.Calls}
	case catalog.Cast:
		context := extensions.CastContext(r.Context)
		return &catalog.CastDetail{Signature: signature, StoredSQL: sql, Calls: r.Calls, Context: context}
	}
	return &catalog.FunctionDetail{
		Signature:       signature,
		StoredSQL:       sql,
		Outputs:         each(r.Outputs, paramRecord.param),
		Modes:           r.Modes,
		Settings:        r.Settings,
		SetOf:           r.SetOf,
		Strict:          r.Strict,
		Volatility:      r.Volatility,
		Language:        r.Language,
		SecurityDefiner: r.SecurityDefiner,
		BindsLate:       r.BindsLate,
		PlannerHints:    catalog.PlannerHints{Leakproof: r.Leakproof, Parallel: r.Parallel, Cost: r.Cost, Rows: r.Rows},
	}
}

// each converts a list. Nil stays nil and empty stays empty, since for grants the two differ.
func each[From, To any](list []From, convert func(From) To) []To {
	if list == nil {
		return nil
	}
	converted := make([]To, len(list))
	for i, element := range list {
		converted[i] = convert(element)
	}
	return converted
}
