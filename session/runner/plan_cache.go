package runner

import (
	"cmp"
	"reflect"
	"runtime"
	"slices"
	"time"
	"weak"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/catalog/registry"
	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/session/settings"
	"github.com/pgsparkd/pgsparkd/session/txn"
	"github.com/pgsparkd/pgsparkd/sql/analyzer"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/parser"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// planCache has what a session made of its recent statements under one state of the definitions and of its settings.
// The session holds it weakly, so that one which is idle soon pins no old version of a table.
type planCache struct {
	edits    uint64
	registry *registry.Registry
	settings *settings.Values
	parsed   map[string][]parser.Statement
	plans    map[any]*cachedPlan // by syntax tree
	// patterns has nil for one that has been seen once.
	patterns map[string]*parser.Statement
	isKept   bool

	standIn catalog.OID
	// remembered has what functions have made of their expressions.
	remembered map[any]any
	// within has the surroundings of the functions that run as another role or under other settings.
	within map[surroundingsKey]*surroundings
}

// cachedPlan is made when its statement runs for the second time.
type cachedPlan struct {
	params []*types.Type
	// literals are the settings under which they were read.
	literals datetime.Settings
	built    bool
	// query is nil if the statement has to be planned each time. Its plan is optimized.
	query *command.Query
	// isTemplate means that the plan still has parameters or stable functions to be given values.
	isTemplate bool
	assumed    assumptions
	// resolved is the plan that packs check for each run, if any do.
	resolved plan.Node
	// rows is how many each of its tables had.
	rows map[*catalog.Object]int
	// touches accepts the tables that it may look at. It is nil if that may be any.
	touches func(catalog.OID) bool
	// insert is set if its row can be gathered with others.
	insert *plan.Write
}

const mostCachedStatements, longestCachedText = 256, 16 << 10

func (r *Runner) cache() *planCache {
	c, current, packs := r.plans.Value(), r.begin().Catalog(), r.Registry.Load()
	isOutdated := c == nil || c.edits != current.Edits() || c.registry != packs || c.settings != r.Settings() ||
		c.standIn != r.standIn
	if isOutdated || max(len(c.parsed), len(c.plans), len(c.patterns), len(c.remembered)/16) > mostCachedStatements {
		c = &planCache{
			edits: current.Edits(), registry: packs, settings: r.Settings(), standIn: r.standIn,
			parsed: map[string][]parser.Statement{}, plans: map[any]*cachedPlan{},
			patterns: map[string]*parser.Statement{},
		}
		r.plans = weak.Make(c)
	}
	return c
}

func (r *Runner) discardPlans() { r.plans = weak.Pointer[planCache]{} }

// Parse returns the statements of a text, in the session's dialect and with the syntax of the packs that are on.
func (r *Runner) Parse(sql string) ([]parser.Statement, error) {
	c := r.cache()
	if statements, ok := c.parsed[sql]; ok {
		return statements, nil
	}
	syntax, err := r.syntax(c.registry, r.block.Catalog())
	if err != nil {
		return nil, err
	}
	statements, err := syntax.Parse(sql)
	if err == nil && len(sql) <= longestCachedText {
		c.parsed[sql] = statements
	}
	return statements, err
}

// cachedQuery returns the statement as a query that is ready to run, or nil.
func (e *env) cachedQuery(statement parser.Statement, params *command.Params) *command.Query {
	if params == nil {
		params = &command.Params{}
	} else if params.Values == nil || params.Tables != nil { // it is being described, or may read a trigger's rows
		return nil
	}
	c := e.runner.cache()
	if c.registry != e.registry { // a pack was replaced just now
		return nil
	}
	key := planKey(statement, params)
	entry := c.plans[key]
	literals := *cmp.Or(params.Literals, &e.types.Settings)
	literals.Now = nil // a plan that depends on it is not kept
	if entry == nil || !slices.EqualFunc(entry.params, params.Types, sameParameter) || !readAlike(entry.literals, literals) {
		c.plans[key] = &cachedPlan{params: params.Types, literals: literals}
		return nil
	}
	if !entry.built {
		entry.built = true
		e.build(entry, statement, params)
		c.keep()
	} else if !entry.assumed.hold(e) {
		delete(c.plans, key)
		return nil
	}
	if entry.query == nil {
		return nil
	}
	query := e.instantiate(entry, params.Values)
	if query == nil {
		delete(c.plans, key)
	}
	return query
}

func planKey(statement parser.Statement, params *command.Params) any {
	if params.Key != nil {
		return params.Key
	}
	return statement.Node
}

// sameParameter takes a row's type for what it says, since that is made anew each time that it is named.
func sameParameter(a, b *types.Type) bool {
	return a == b || (a.Kind == types.KindRecord || a.Kind == types.KindArray || a.OID > catalog.FirstUserOID) &&
		types.Identical(a, b)
}

// touchedBy returns nil for a query that may look at more than its own tables and those of their keys.
func touchedBy(c *catalog.Catalog, query *command.Query) func(catalog.OID) bool {
	var tables []catalog.OID
	for table := range query.Tables {
		tables = append(tables, table.OID)
	}
	footprint, err := txn.FootprintOf(c, query)
	if err != nil || footprint.HasTriggers(c) || plan.RunsStatements(query.Plan) {
		return nil
	}
	return func(table catalog.OID) bool { return slices.Contains(tables, table) || footprint.Covers(table) }
}

// keep saves the cache from the collector for some seconds, since a busy server collects many times in each.
func (c *planCache) keep() {
	if !c.isKept {
		c.isKept = true
		time.AfterFunc(5*time.Second, func() { runtime.KeepAlive(c) })
	}
}

func readAlike(a, b datetime.Settings) bool {
	return a.Zone == b.Zone && a.DateStyle == b.DateStyle && a.IntervalStyle == b.IntervalStyle
}

// build leaves the entry without a query if its plan would depend on more than the cache's key and its tables.
func (e *env) build(entry *cachedPlan, statement parser.Statement, given *command.Params) {
	watched := e.seeing(e.catalog)
	momentary := false
	watched.types.Now = func() types.TimestampTZValue {
		momentary = true
		return e.tx.Started
	}
	literals := entry.literals
	literals.Now = watched.types.Now
	params := &command.Params{Types: slices.Clone(entry.params), Literals: &literals}
	params.Variables, params.Analyze, params.IsForCursor = given.Variables, given.Analyze, given.IsForCursor
	cmd, err := analyzer.Analyze(watched.names(params), statement)
	query, ok := cmd.(*command.Query)
	p, hasParams := e.planning(), len(entry.params) > 0
	if err != nil || !ok || !query.Reusable || !p.allowsCaching(query, hasParams) || readsOtherTables(query) {
		return
	}
	e.sealBarriers(query.Plan, p)
	root := p.resolve(query.Plan)
	isGeneric := suitsAllValues(root)
	if p.err != nil || !e.values.Optimizer || hasParams && !isGeneric {
		return
	}
	entry.isTemplate = hasParams
	if p.checks != nil {
		entry.resolved = root
	}
	var assumed assumptions
	o := watched.newOptimizer()
	o.FoldStable = func(call expr.Expr) (types.Value, bool) {
		if !isGeneric {
			return assumed.assume(e, call)
		}
		entry.isTemplate = true
		return nil, false
	}
	root = o.Optimize(root, nil)
	if momentary || watched.system.Load() != nil || e.ctx.Err() != nil {
		return
	}
	query.Plan, entry.query, entry.rows = root, query, map[*catalog.Object]int{}
	entry.assumed, entry.insert = assumed, oneRowInsert(query)
	if !assumed.runStatements() {
		entry.touches = touchedBy(e.catalog, query)
	}
	for stored, table := range query.Tables {
		entry.rows[stored] = rowsOf(table)
	}
}

// readsOtherTables finds those that were made for the statement, such as system catalogs and the results of table functions.
func readsOtherTables(query *command.Query) bool {
	return plan.Any(query.Plan, func(n plan.Node) bool {
		scan, isScan := n.(*plan.Scan)
		for _, table := range query.Tables {
			_, isPrunedAnew := table.(plan.Scanner)
			isScan = isScan && (isPrunedAnew || !sameTable(unwrapped(scan.Table), table))
		}
		_, isExternal := n.(*plan.External)
		return isScan || isExternal
	})
}

// sameTable is false for a table whose type Go cannot compare, as a catalog's or a pack's may be.
func sameTable(a, b plan.Table) bool { return reflect.ValueOf(a).Comparable() && a == b }

// suitsAllValues reports that knowing the values would not lead to a much better plan.
func suitsAllValues(root plan.Node) bool {
	const fewRows = 100_000
	joins, rows := false, 0
	plan.Any(root, func(n plan.Node) bool {
		_, isJoin := n.(*plan.Join)
		_, isDependent := n.(*plan.DependentJoin)
		joins = joins || isJoin || isDependent || slices.ContainsFunc(plan.Exprs(n), expr.HasSubquery)
		if scan, ok := n.(*plan.Scan); ok {
			rows += rowsOf(scan.Table)
		}
		return false
	})
	return !joins || rows <= fewRows
}
