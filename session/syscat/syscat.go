// Package syscat computes the relations and functions that describe the server:
// pg_catalog, information_schema and pgspark. To the planner the relations are ordinary tables.
//
// This package is not API: it may change in any release.
package syscat

import (
	_ "embed" // for the relations' columns
	"iter"
	"strconv"
	"strings"
	"sync"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/session/settings"
	"github.com/pgsparkd/pgsparkd/session/txn/lock"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// State is what the relations are computed from: the server as one statement sees it.
type State struct {
	command.Context
	Settings, Initial *settings.Values
	// Transaction returns the number of the current one.
	Transaction func() int64
	Locks       *lock.Manager
	Sessions    *Sessions
	Own         Session
	Cache       *Cache
	// RejectedLines lists, with the path of its file, each line that on_error = 'skip' left out.
	RejectedLines iter.Seq2[string, extensions.RejectedLine]
}

// Env is what the functions need of the [expr.Env] that calls them.
type Env interface {
	Snapshot() *Snapshot
	TriggerDepth() int
	// Locker returns the transaction's locks, and how long the statement may wait for one.
	Locker() (*lock.Owner, lock.Patience)
	// Warn is only for a function with effects, since that runs on one worker.
	Warn(*pgerr.Error)
}

// Snapshot computes what a statement asks about the server, each thing once. It is safe for concurrent use.
type Snapshot struct {
	State
	// parts are PostgreSQL's built-in objects, those made with SQL, the tables of files, and then each pack's.
	parts  func() []*part
	tables sync.Map // of *definition to *catalog.Object
	// searchObjects has what each configuration or dictionary of the catalog has been made into.
	searchObjects sync.Map
}

// NewSnapshot computes nothing yet.
func NewSnapshot(state State) *Snapshot {
	s := &Snapshot{State: state}
	s.parts = sync.OnceValue(s.gather)
	return s
}

// relationList has a line for each of PostgreSQL's relations: its name, its OID if that is fixed, and its columns.
// A ! means NOT NULL.
//
//go:embed relations.txt
var relationList string

// definition is one of the server's own relations.
type definition struct {
	oid          catalog.OID
	schema, name string
	isView       bool
	// fields end, for a table, with the system columns.
	fields  []types.Field
	notNull []bool
}

type qualifiedName struct{ schema, name string }

var definitions = sync.OnceValues(func() (list []*definition, byName map[qualifiedName]*definition) {
	const firstViewOID = 12000
	byName = map[qualifiedName]*definition{}
	for line := range strings.Lines(relationList + productRelations + statisticsRelations) {
		words := strings.Fields(line)
		oid, _ := strconv.Atoi(words[1])
		d := &definition{oid: catalog.OID(oid), isView: oid == 0}
		if d.schema, d.name, _ = strings.Cut(words[0], "."); d.isView {
			d.oid = catalog.OID(firstViewOID + 3*len(list))
		} else {
			words = append(words, "xmin:xid!", "tableoid:oid!")
		}
		for _, word := range words[2:] {
			name, typeName, _ := strings.Cut(word, ":")
			typeName, notNull := strings.CutSuffix(typeName, "!")
			d.fields, d.notNull = append(d.fields,
				types.Field{Name: name, Type: typeNamed(typeName), Typmod: types.NoTypmod}), append(d.notNull, notNull)
		}
		list, byName[qualifiedName{d.schema, d.name}] = append(list, d), d
	}
	return list, byName
})

func definitionOf(schema, name string) *definition {
	_, byName := definitions()
	return byName[qualifiedName{schema, name}]
}

// classOID returns the OID of a table of pg_catalog.
func classOID(name string) catalog.OID { return definitionOf(catalog.SystemSchema, name).oid }

// Find returns a relation of the server's own, or nil.
func Find(env Env, schema, name string) *catalog.Object {
	if d := definitionOf(StatisticsExtension, name); d != nil {
		return findStatistics(env, schema, d)
	}
	if !catalog.IsSystemSchema(schema) || definitionOf(schema, name) == nil {
		return nil
	}
	return env.Snapshot().table(schema, definitionOf(schema, name))
}

func (s *Snapshot) table(schema string, d *definition) *catalog.Object {
	table := catalog.NewExternalTable(catalog.SystemProvider, schema, d.name, source{d, s})
	table.OID = d.oid
	o, _ := s.tables.LoadOrStore(d, table)
	return o.(*catalog.Object)
}

// IsCatalog reports whether pg_catalog has a relation of that name.
func IsCatalog(name string) bool { return definitionOf(catalog.SystemSchema, name) != nil }

// partRows make the rows that follow from objects alone, so that they last as long as their part.
var partRows = map[string]func(*part, adder){
	"pg_class": classRows, "pg_attribute": attributeRows, "pg_attrdef": defaultRows, "pg_index": indexRows,
	"pg_constraint": constraintRows,
	"pg_rewrite":    rewriteRows, "pg_sequence": sequenceRows, "pg_namespace": namespaceRows,
	"pg_description": descriptionRows, "pg_depend": dependRows,
	"pg_type": typeRows, "pg_enum": enumRows, "pg_range": rangeRows, "pg_proc": procRows, "pg_aggregate": aggregateRows,
	"pg_operator": operatorRows, "pg_cast": castRows, "pg_tables": tableListRows, "pg_trigger": triggerRows,
}

// liveRows make the rows that depend on the session.
// A relation that is in neither list describes a feature that the server lacks, and is empty.
var liveRows map[string]func(*Snapshot, adder)

func init() { // a function's body leads back to this list
	addStatistics(partRows)
	liveRows = map[string]func(*Snapshot, adder){
		"pg_database": databaseRows, "pg_roles": roleRows, "pg_authid": verifierRows, "pg_user": userRows(false),
		"pg_shadow": userRows(true), "pg_tablespace": tablespaceRows,
		"pg_inherits": inheritanceRows, "pg_partitioned_table": partitioningRows,
		"pg_statistic_ext": extendedStatisticsRows, "pg_amop": classOperatorRows, "pg_amproc": classFunctionRows,
		"pg_policy": policyRows, "pg_policies": policyListRows,
		"pg_group": groupRows, "pg_auth_members": memberRows, "pg_db_role_setting": storedSettingRows,
		"pg_shdescription": sharedDescriptionRows,
		"pg_default_acl":   defaultGrantRows, "pg_init_privs": initialGrantRows,
		"pg_am": methodRows, "pg_opclass": allClassRows, "pg_language": languageRows, "pg_collation": collationRows,
		"pg_extension": extensionRows, "pg_available_extensions": availableRows,
		"pg_settings": settingRows, "pg_timezone_names": zoneRows, "pg_timezone_abbrevs": abbreviationRows,
		"pg_stat_activity": activityRows,
		"pg_opfamily":      operatorClassRows, "pg_stat_database": databaseStatisticsRows,
		"pg_available_extension_versions": availableRows,
		"pg_views":                        viewListRows('v'), "pg_matviews": viewListRows('m'), "pg_indexes": indexListRows,
		"pg_sequences":           sequenceListRows,
		"pg_prepared_statements": statementRows, "pg_cursors": cursorRows, "pg_locks": lockRows,
		"pg_stat_ssl": activityRows, "queries": runningRows, "packs": packRows, "functions": functionRows,
		"rejected_lines": rejectedRows, "pg_stat_statements": statisticsRows, "pg_stat_statements_info": statisticsInfoRows,

		"schemata": schemataRows, "tables": standardTableRows, "columns": standardColumnRows, "views": standardViewRows,
		"sequences": standardSequenceRows,
		"domains":   domainRows, "routines": standardRoutineRows, "parameters": parameterRows,
		"view_table_usage": viewUsageRows(false), "view_column_usage": viewUsageRows(true),
		"table_constraints": tableConstraintRows, "check_constraints": checkRows, "key_column_usage": keyColumnRows,
		"referential_constraints": referenceRows,
		"constraint_column_usage": constraintUsageRows(true), "constraint_table_usage": constraintUsageRows(false),
		"attributes": fieldRows, "user_defined_types": userTypeRows, "element_types": elementTypeRows,
		"domain_constraints": domainConstraintRows,
		"column_udt_usage":   typeUsageRows, "column_domain_usage": domainUsageRows, "domain_udt_usage": domainBaseRows,
		"table_privileges": tablePrivilegeRows(true), "role_table_grants": tablePrivilegeRows(false),
		"applicable_roles": applicableRoleRows, "column_privileges": columnPrivilegeRows,
		"triggers": standardTriggerRows, "triggered_update_columns": triggeredColumnRows,
		"character_sets": characterSetRows, "collations": collationRows, "enabled_roles": enabledRoleRows,
		"information_schema_catalog_name": databaseRows,
	}
	addTextSearch(liveRows)
}

// source implements [catalog.Storage].
type source struct {
	*definition
	snapshot *Snapshot
}

func (src source) Open(catalog.Resolver, *catalog.Object) (plan.Table, error) {
	t := table{fields: src.fields}
	add := func(rows *rowSet) {
		if len(rows.rows) > 0 {
			t.segments = append(t.segments, segment{rows, src.snapshot})
		}
	}
	if fill := liveRows[src.name]; fill != nil {
		add(newRowSet(src.definition, func(add adder) { fill(src.snapshot, add) }))
	} else if fill := partRows[src.name]; fill != nil {
		for _, p := range src.snapshot.parts() {
			for _, rows := range p.rowSets(src.definition, fill) {
				add(rows)
			}
		}
	}
	return t, nil
}

// rowSets returns a part's rows of a relation, which it makes once.
func (p *part) rowSets(d *definition, fill func(*part, adder)) []*rowSet {
	sets, known := p.rows.Load(d)
	if !known {
		sets, _ = p.rows.LoadOrStore(d, sync.OnceValue(func() (sets []*rowSet) {
			for _, piece := range p.pieces {
				sets = append(sets, piece.rowSets(d, fill)...)
			}
			if p.pieces == nil {
				sets = append(sets, newRowSet(d, func(add adder) { fill(p, add) }))
			}
			return sets
		}))
	}
	return sets.(func() []*rowSet)()
}
