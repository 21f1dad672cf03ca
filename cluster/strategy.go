package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/docker/go-units"

	"github.com/pgsparkd/pgsparkd/cluster/sparkconnect"
	"github.com/pgsparkd/pgsparkd/cluster/sparksql"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/plan/remark"
	"github.com/pgsparkd/pgsparkd/vector"
)

// planner divides one plan between Spark and this server.
type planner struct {
	*Cluster
	env expr.Env
	// engine and threshold are the session's settings.
	engine    string
	threshold int64
	isUp      func() bool
	// checked has the tables of the catalog that were looked at for this statement.
	checked map[*table]error
	// held are the fragments that the plan may read many times, and that Spark is to run once.
	held    []*plan.With
	reasons []string
	err     error
}

// place is where in the plan a node stands.
type place struct {
	// allNeeded means that its values go straight to the client. repeated means that it may run many times.
	allNeeded, repeated bool
}

// plan always takes the root, since it looks below for itself.
func (c *Cluster) plan(env expr.Env, root plan.Node) (plan.Node, bool) {
	p := &planner{
		Cluster: c, env: env, checked: map[*table]error{},
		isUp: sync.OnceValue(func() bool { return c.ping(env.Context()) == nil }),
	}
	p.engine, _ = env.Setting("pgspark.engine")
	threshold, _ := env.Setting("pgspark.spark_threshold")
	p.threshold, _ = units.RAMInBytes(threshold)
	divided := p.divide(root, place{allNeeded: true})
	for _, with := range p.held {
		with.Body, divided = divided, with
	}
	switch {
	case p.err != nil:
		return &plan.External{
			Name: "Spark", Details: []string{"Error: " + p.err.Error()}, Out: root.Columns(),
			Run: func(expr.Env, func(*vector.Batch) error) error { return p.err },
		}, true
	case p.reasons != nil:
		return &remark.Node{Input: divided, Remarks: p.reasons}, true
	}
	return divided, true
}

func (p *planner) keep(reason string) {
	if line := "Not sent to Spark: " + reason; !slices.Contains(p.reasons, line) {
		p.reasons = append(p.reasons, line)
	}
}

// reads describes the tables of a plan.
type reads struct {
	catalog, files bool
	bytes          int64
}

func readsOf(root plan.Node) (r reads) {
	plan.Any(root, func(n plan.Node) bool {
		if scan, ok := n.(*plan.Scan); ok {
			switch t := scan.Table.(type) {
			case *table:
				r.catalog = true
			case plan.FileTable:
				r.files, r.bytes = true, r.bytes+t.Files().Bytes
			}
		}
		return false
	})
	return r
}

// divide sends the largest fragments that it can.
func (p *planner) divide(n plan.Node, at place) plan.Node {
	tables := readsOf(n)
	scan, isScan := n.(*plan.Scan)
	switch {
	case p.err != nil || !tables.catalog && !tables.files:
		return n
	case p.engine == "local" && !tables.catalog:
		return n
	case p.engine == "auto" && !tables.catalog && tables.bytes < p.threshold:
		p.keep("files that are smaller than pgspark.spark_threshold")
		return n
	case p.engine == "auto" && !tables.catalog && !p.isUp():
		p.keep("it does not answer")
		return n
	case p.engine == "local" && (!isScan || scan.Filter != nil):
		p.keep("pgspark.engine is local")
	case p.engine == "auto" && !tables.catalog && !plan.Any(n, dropsRows):
		p.keep("it would send back every row of the files")
		return n
	default:
		sent, err := p.send(n, at)
		if err == nil {
			return sent
		}
		if p.keep(err.Error()); isScan && scan.Filter == nil && tables.catalog {
			p.err = cmp.Or(p.err, error(pgerr.Unsupported("this scan of a table of Spark").WithDetail("%s", err)))
		}
	}
	if isScan && scan.Filter != nil && (tables.catalog || expr.IsVolatile(scan.Filter)) {
		bare := *scan
		bare.Filter = nil
		n = plan.Where(&bare, scan.Filter)
	}
	return p.below(n, at)
}

func dropsRows(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Scan:
		return n.Filter != nil
	case *plan.Project, *plan.Union, *plan.Limit: // a local scan stops at a limit sooner than Spark starts
		return false
	}
	return true
}

// below divides the inputs and the subqueries of a node that runs here.
func (p *planner) below(node plan.Node, at place) plan.Node {
	index := 0
	return node.Map(func(input plan.Node) plan.Node {
		index++
		repeated := at.repeated
		switch n := node.(type) {
		case *plan.Join:
			repeated = repeated || n.Lateral && index == 2
		case *plan.Recursive, *plan.DependentJoin:
			repeated = repeated || index == 2
		}
		return p.divide(input, place{repeated: repeated})
	}, func(e expr.Expr) expr.Expr { return p.subqueries(e, at) })
}

func (p *planner) subqueries(e expr.Expr, at place) expr.Expr {
	return expr.Rewrite(e, func(e expr.Expr) expr.Expr {
		s, ok := e.(*expr.Subquery)
		if !ok {
			return e
		}
		divided, root := *s, s.Relation.(*plan.Subplan).Root
		divided.Relation = &plan.Subplan{Root: p.divide(root, place{repeated: at.repeated || len(s.Params) > 0})}
		divided.Test = p.subqueries(s.Test, place{repeated: true})
		return &divided
	})
}

func (p *planner) send(n plan.Node, at place) (plan.Node, error) {
	readsSome := false
	f, err := sparksql.Translate(n, sparksql.Options{
		Functions: p.functions,
		InUTC:     p.env.Settings().Zone.IsFixed() && p.env.Settings().Zone.RuleAt(0).Offset == 0, AllNeeded: at.allNeeded,
		Table: func(scan *plan.Scan) (sparksql.Table, error) {
			t, err := p.table(scan)
			readsSome = readsSome || err == nil
			return t, err
		},
	})
	if err != nil {
		return nil, err
	}
	if !readsSome {
		return nil, errors.New("it reads none of the tables")
	}
	for _, reason := range f.Kept {
		p.keep(reason)
	}
	redaction := plan.RedactionIn(n)
	var result plan.Node = &plan.External{
		Name: "Spark", Details: strings.Split(f.Query.SQL, "\n"), Out: f.Out,
		Run: func(env expr.Env, push func(*vector.Batch) error) error {
			var pushErr error // which is none of Spark's
			err := p.run(env, f, func(b *vector.Batch) error {
				pushErr = push(b)
				return pushErr
			})
			if pushErr != nil {
				return err
			}
			return redaction.Error(env.Context(), err)
		},
	}
	if at.repeated {
		once := &plan.With{CTE: &plan.CTE{Name: "spark"}, Definition: result}
		p.held = append(p.held, once)
		result = &plan.CTEScan{CTE: once.CTE, Out: f.Out, From: f.Out}
	}
	var finish func(plan.Node) plan.Node
	finish = func(n plan.Node) plan.Node {
		return n.Map(finish, func(e expr.Expr) expr.Expr { return p.subqueries(e, at) })
	}
	return finish(f.Finish(result)), nil
}

func (p *planner) table(scan *plan.Scan) (sparksql.Table, error) {
	switch t := scan.Table.(type) {
	case *table:
		if _, done := p.checked[t]; !done {
			p.checked[t] = scan.Redaction.Error(p.env.Context(), t.refresh(p.env.Context()))
		}
		p.err = cmp.Or(p.err, p.checked[t])
		return t.Table, p.checked[t]
	case plan.FileTable:
		if p.engine == "auto" && !p.isUp() {
			return sparksql.Table{}, errors.New("it does not answer")
		}
		onSpark, err := p.files(p.env.Context(), t, scan.Table.Fields())
		err = scan.Redaction.Error(p.env.Context(), err)
		if p.engine == "spark" && pgerr.Is(err, sparkconnect.Unreachable) {
			p.err = err
		}
		if err != nil {
			err = fmt.Errorf("the files of %s: %w", scan.Name, err)
			p.keep(err.Error())
		}
		return onSpark, err
	}
	return sparksql.Table{}, fmt.Errorf("%s is kept here", scan.Name)
}
