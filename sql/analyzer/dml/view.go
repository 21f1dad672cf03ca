package dml

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/sql/acl"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// A write to a simple view is a write to the table under it. The target is that table, and its views only decide how
// the statement names the columns, which rows it meets, and whose privileges it needs.

// throughView is one of the views between a statement and its table.
type throughView struct {
	*query.SimpleView
	// user has the privileges of whoever names the view.
	user acl.Checker
	// places has for each of the view's columns the table's that it shows, or -1.
	places []int
	// checks means that a new row must be in the view.
	checks bool
	verb   string
}

// throughViews returns the target that a write to a view goes to: a table, or a view with a trigger for it.
func (t *Target) throughViews(event catalog.TriggerEvent) (_ *Target, err error) {
	cascades := false
	for t.Table.Kind == catalog.View && !t.hasRowTrigger(catalog.InsteadOf, event) {
		v, obstacle, err := t.owner.SimpleView(t.Table)
		if err != nil {
			return nil, err
		}
		if obstacle == "" && event != catalog.OnDelete && slices.Max(append(slices.Clip(v.Sources), -1)) < 0 {
			obstacle = "have no updatable columns"
		}
		if obstacle != "" {
			return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState, `cannot %s view "%s"`, viewVerbs[event], t.Table.Name).
				WithDetail("Views that %s are not automatically updatable.", obstacle).
				WithHint("Give it an INSTEAD OF %s trigger.", event)
		}
		if v.Base.Kind != catalog.View {
			if err := t.CheckWritable(v.Base); err != nil {
				return nil, err
			}
		}
		base, err := NewTarget(t.Analyzer, v.Base)
		if err != nil {
			return nil, err
		}
		for _, outer := range t.views {
			for i, place := range outer.places {
				if place >= 0 {
					outer.places[i] = v.Sources[place]
				}
			}
		}
		option := t.Table.Option("check_option")
		view := &throughView{v, t.owner.Privileges, slices.Clone(v.Sources), cascades || option != "", viewVerbs[event]}
		cascades = cascades || strings.EqualFold(option, "cascaded")
		base.name, base.owner, base.views = t.name, v.Analyzer, append(t.views, view)
		t = base
	}
	return t, nil
}

var viewVerbs = map[catalog.TriggerEvent]string{
	catalog.OnInsert: "insert into", catalog.OnUpdate: "update", catalog.OnDelete: "delete from",
}

// viewColumn is column for a statement that names a view.
func (t *Target) viewColumn(name string) (int, error) {
	view := t.views[0]
	i := view.View.ColumnNamed(name)
	switch {
	case i < 0:
		return 0, query.NoSuchColumn(view.View, name)
	case view.places[i] < 0:
		return 0, pgerr.New(pgerr.FeatureNotSupported, `cannot %s column "%s" of view "%s"`, view.verb, name, view.View.Name).
			WithDetail("View columns that are not columns of their base relation are not updatable.")
	}
	return view.places[i], nil
}

// need checks a privilege on the table and on each view, for some of the table's columns or else for any.
func (t *Target) need(wanted catalog.Privileges, places ...int) error {
	for _, view := range t.views {
		var names []string
		for i, c := range view.View.Columns() {
			if slices.Contains(places, view.places[i]) {
				names = append(names, c.Name)
			}
		}
		if err := view.user.NeedColumns(view.View, wanted, names...); err != nil {
			return err
		}
	}
	names, _ := lists.Map(places, func(i int) (string, error) { return t.Fields[i].Name, nil })
	return t.owner.Privileges.NeedColumns(t.Table, wanted, names...)
}

// inViews returns a row of the table as the statement sees it. It calls visit with the condition of each view that has one.
func (t *Target) inViews(row []expr.Expr, visit func(view *throughView, condition expr.Expr)) (_ []expr.Expr, err error) {
	for _, view := range slices.Backward(t.views) {
		var condition expr.Expr
		if row, condition, err = view.Over(row); err != nil {
			return nil, err
		}
		if condition != nil {
			visit(view, condition)
		}
	}
	return row, nil
}

// named returns the item by which the statement names a row of the table. Its Own has the table's columns.
func (t *Target) named(row []expr.Expr) *query.Item {
	it := t.item(row)
	if t.views == nil && !t.isUnderPolicies {
		it.Fields = t.AsWritten(t.Table, it.Fields)
		return it
	}
	it.Fields = slices.Clone(it.Fields)
	if t.views != nil {
		shown, err := t.inViews(query.Values(it.Own), func(*throughView, expr.Expr) {})
		t.Denial = cmp.Or(t.Denial, err)
		it.Stored, it.Schema, it.Fields = nil, t.views[0].View.Schema, nil
		for i, value := range shown {
			c := t.views[0].View.Columns()[i]
			it.Fields = append(it.Fields, query.Field{Name: c.Name, Value: value, AnyCase: c.AnyCase})
		}
	}
	for i, f := range it.Fields {
		it.Fields[i].Value = t.Watched(f.Value, func() {
			if t.readsColumns = true; t.views != nil {
				t.Denial = cmp.Or(t.Denial, t.views[0].user.NeedColumns(t.views[0].View, catalog.Select, f.Name))
			}
		})
	}
	if t.views == nil {
		it.Own = it.Fields
	}
	it.Fields = t.AsWritten(t.namedRelation(), it.Fields)
	return it
}

// namedRelation returns the table or the view that the statement names.
func (t *Target) namedRelation() *catalog.Object {
	if t.views != nil {
		return t.views[0].View
	}
	return t.Table
}

// checkOptions returns arms for a CASE, by which a new row fails unless it is in the views that ask for that.
func (t *Target) checkOptions(row []expr.Expr) (args []expr.Expr, err error) {
	_, err = t.inViews(row, func(view *throughView, condition expr.Expr) {
		if view.checks {
			violation := pgerr.New(pgerr.WithCheckOptionViolation,
				`new row violates check option for view "%s"`, view.View.Name)
			args = append(args, kernel.Not(kernel.IsTrue(condition)), t.rejecting(row, violation))
		}
	})
	return args, err
}

// defaulted returns the column whose default one of the table's gets: that of the outermost view that gives it one.
func (t *Target) defaulted(place int) catalog.Column {
	for _, view := range t.views {
		if i := slices.Index(view.places, place); i >= 0 && view.View.Columns()[i].Default != nil {
			return view.View.Columns()[i]
		}
	}
	return t.columns[place]
}

// checkGivenOnce refuses an INSERT that gives a value to a column that the view computes, or two to one column.
// A default of the view counts as a value.
func (in *insertion) checkGivenOnce(count int) error {
	if in.views == nil {
		return nil
	}
	view := in.views[0]
	for i, place := range view.places {
		if c := view.View.Columns()[i]; place < 0 && c.Default != nil {
			_, err := in.viewColumn(c.Name)
			return err
		}
		if !in.listed && i < count && slices.Contains(view.places[:i], place) {
			return syntax.Error(`multiple assignments to same column "%s"`, in.Fields[place].Name)
		}
	}
	return nil
}

// updateDefault is for SET ... = DEFAULT. Through a view that is the view's own default, or else NULL.
func (t *Target) updateDefault(place int) (expr.Expr, error) {
	if c := t.columns[place]; t.views != nil && !c.Generated && c.Identity == "" {
		view := t.views[0]
		if view.View.Columns()[slices.Index(view.places, place)].Default == nil {
			return t.Assign(expr.Null(types.Unknown), place)
		}
	}
	return t.Assign(nil, place)
}
