package stored

// A stored text is shown so that it means today what it meant when it was made: a dump depends on that.

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/parser"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// update changes a tree in place.
func (s deparser) update(root *pg.Node) *pg.Node {
	query.KeepingColumnNames(root, func() {
		written := namesWrittenIn(root)
		for _, n := range slices.Backward(syntax.NodesOf[*pg.Node](root)) { // a node may be replaced once its parts are done
			s.node(n, written)
		}
		for _, query := range slices.Backward(syntax.NodesOf[*pg.SelectStmt](root)) {
			targets, _ := lists.Map(query.TargetList, func(target *pg.Node) ([]*pg.Node, error) {
				return s.spelledOut(target), nil
			})
			query.TargetList = slices.Concat(targets...)
		}
		for _, name := range syntax.NodesOf[*pg.TypeName](root) {
			if name.Location >= 0 { // the others have just been made
				s.rename(&name.Names, catalog.Types, catalog.Relations)
			}
		}
	})
	return root
}

func (s deparser) node(n *pg.Node, written writtenNames) {
	switch inner := n.Node.(type) {
	case *pg.Node_ColumnRef:
		if name := s.writtenColumn(inner.ColumnRef.Location); name != "" {
			inner.ColumnRef.Fields[len(inner.ColumnRef.Fields)-1] = pg.MakeStrNode(name)
		}
		s.column(inner.ColumnRef)
	case *pg.Node_InsertStmt:
		conflict := inner.InsertStmt.OnConflictClause
		s.renameTargets(slices.Concat(inner.InsertStmt.Cols, conflict.GetTargetList()))
		for i, elem := range conflict.GetInfer().GetIndexElems() {
			if elem := elem.GetIndexElem(); elem.Name != "" {
				elem.Name = cmp.Or(s.writtenColumn(conflict.Infer.Location+int32(i)), elem.Name)
			}
		}
	case *pg.Node_UpdateStmt:
		s.renameTargets(inner.UpdateStmt.TargetList)
	case *pg.Node_MergeWhenClause:
		s.renameTargets(inner.MergeWhenClause.TargetList)
	case *pg.Node_CollateClause:
		s.rename(&inner.CollateClause.Collname, catalog.CollationKind.Class())
	case *pg.Node_AConst:
		s.literal(n)
	case *pg.Node_AIndirection:
		s.renameFields(inner.AIndirection.Indirection, syntax.LocationOf(n))
	case *pg.Node_TypeCast:
		s.rowCast(inner.TypeCast)
	case *pg.Node_AExpr:
		s.operator(n)
	case *pg.Node_SubLink:
		s.subqueryOperator(inner.SubLink)
	case *pg.Node_FuncCall:
		s.call(inner.FuncCall)
	case *pg.Node_RangeFunction:
		s.function(n)
	case *pg.Node_RangeVar:
		if inner.RangeVar.Schemaname != "" || !written.ctes[inner.RangeVar.Relname] {
			s.relation(n, written)
		}
	}
	target := cmp.Or(n.GetInsertStmt().GetRelation(), n.GetUpdateStmt().GetRelation(),
		n.GetDeleteStmt().GetRelation(), n.GetMergeStmt().GetRelation())
	if target != nil {
		s.renameRelation(target)
	}
}

// writtenNames are those that a column or a table of today might capture.
type writtenNames struct {
	ctes, columns map[string]bool
	// everyColumn is set by * and by NATURAL.
	everyColumn bool
}

func namesWrittenIn(root *pg.Node) writtenNames {
	written := writtenNames{ctes: map[string]bool{}, columns: map[string]bool{}}
	for _, n := range syntax.NodesOf[*pg.Node](root) {
		path := n.GetColumnRef().GetFields()
		written.everyColumn = written.everyColumn || syntax.IsStar(path) || n.GetJoinExpr().GetIsNatural()
		if cte := n.GetCommonTableExpr(); cte != nil {
			written.ctes[cte.Ctename] = true
		}
		if len(path) != 1 {
			path = n.GetJoinExpr().GetUsingClause()
		}
		for _, name := range syntax.Names(path) {
			written.columns[name] = true
		}
	}
	return written
}

// literal shows the value that a string was bound to.
func (s deparser) literal(n *pg.Node) {
	written := n.GetAConst().GetSval()
	bound := s.text.LiteralsAt(n.GetAConst().Location)
	if len(bound) == 0 || written == nil || s.Settings == nil {
		return
	}
	f, err := s.Field(bound[0].Type)
	if err != nil {
		return
	}
	if value, err := query.DecodeLiteral(bound[0].Value, f.Type); err == nil {
		written.Sval = string(f.Type.Codec.AppendValue(nil, value, s.Settings))
	}
	if bound[0].Typed {
		s.cast(n, f.Type)
	}
}

// cast wraps a node in a cast.
func (s deparser) cast(n *pg.Node, to *types.Type) {
	name := &pg.TypeName{Typemod: types.NoTypmod, Location: syntax.Anywhere}
	if to.IsArray() {
		to, name.ArrayBounds = to.Elem, []*pg.Node{pg.MakeIntNode(-1)}
	}
	name.Names = syntax.StringNodes(s.memberName(to.Pack, to.Name))
	if o := s.Catalog.Object(catalog.OID(to.OID - 1)); o != nil {
		name.Names = syntax.StringNodes(s.Name(o))
	}
	n.Node = &pg.Node_TypeCast{TypeCast: &pg.TypeCast{Arg: &pg.Node{Node: n.Node}, TypeName: name,
		Location: syntax.LocationOf(n)}}
}

// call names a function as it is called now. Its arguments get casts if a later overload might else take them.
func (s deparser) call(n *pg.FuncCall) {
	s.sequenceArgument(n)
	i := slices.IndexFunc(s.text.Uses, func(u catalog.Use) bool {
		return u.Class == catalog.Routines && u.Name == strings.Join(syntax.Names(n.Funcname), ".") &&
			(u.Calls == nil || slices.Contains(u.Calls, n.Location))
	})
	if i < 0 {
		s.renameFields(n.Funcname, n.Location) // f(x) may be (x).f
		if name := s.memberAt(n.Location, n.Funcname); name != nil {
			n.Funcname = name
		}
		return
	}
	o := s.Catalog.Object(s.text.Uses[i].OID)
	isLater := func(other *catalog.Object) bool { return other.OID > o.OID }
	if !o.Signature().Variadic && slices.ContainsFunc(s.Catalog.Overloads(catalog.Routines, o.Name, o.Schema), isLater) {
		for i, arg := range n.Args[:min(len(n.Args), len(o.Signature().Params))] {
			if f, err := s.Field(o.Signature().Params[i].Type); err == nil && !f.Type.IsPseudo() &&
				arg.GetNamedArgExpr() == nil {
				s.cast(arg, f.Type)
			}
		}
	}
	n.Funcname = syntax.StringNodes(s.Name(o))
}

// fieldsAt returns the row types whose fields are named at a location.
func (s deparser) fieldsAt(location int32) (uses []catalog.Use) {
	for _, use := range s.text.Uses {
		if use.Class == catalog.Fields && use.Name == query.SiteName(location) {
			uses = append(uses, use)
		}
	}
	return uses
}

// renameFields gives those in (row).a.b their names of now.
func (s deparser) renameFields(path []*pg.Node, location int32) {
	uses := s.fieldsAt(location)
	for _, step := range path {
		for _, use := range uses {
			if i := slices.IndexFunc(use.Columns, func(c catalog.UsedColumn) bool {
				return c.Name == step.GetString_().GetSval()
			}); i >= 0 {
				owner := s.Catalog.Object(use.OID)
				step.GetString_().Sval = owner.Column(use.Columns[i].ID).Name
				break
			}
		}
	}
}

// spelledOut returns the targets that (row).* stood for, if its type has changed since, or else the target itself.
func (s deparser) spelledOut(target *pg.Node) (targets []*pg.Node) {
	star := target.GetResTarget().Val.GetAIndirection()
	if !syntax.IsStar(star.GetIndirection()) {
		return []*pg.Node{target}
	}
	uses := s.fieldsAt(syntax.LocationOf(star.Arg))
	if len(uses) == 0 {
		return []*pg.Node{target}
	}
	use := uses[len(uses)-1]
	known, changed := knownColumns(s.Catalog.Object(use.OID), use)
	if !changed {
		return []*pg.Node{target}
	}
	for _, column := range known {
		path := append(slices.Clone(star.Indirection[:len(star.Indirection)-1]),
			column.GetResTarget().Val.GetColumnRef().Fields...)
		column.GetResTarget().
			Val = &pg.Node{Node: &pg.Node_AIndirection{AIndirection: &pg.A_Indirection{Arg: star.Arg, Indirection: path}}}
	}
	return known
}

// rowCast gives ROW(...)::t a NULL for each field that t has gained.
func (s deparser) rowCast(n *pg.TypeCast) {
	row := n.Arg.GetRowExpr()
	o, _ := s.bound(syntax.Names(n.TypeName.Names), catalog.Types, catalog.Relations)
	if use := query.FieldUse(s.text, o, syntax.Anywhere); row != nil && use != nil && len(row.Args) == len(use.Columns) {
		for len(row.Args) < len(o.Columns()) {
			row.Args = append(row.Args, &pg.Node{Node: &pg.Node_AConst{AConst: &pg.A_Const{Isnull: true}}})
		}
	}
}

// function gives a function in FROM whose row type has changed the columns that the text knew.
func (s deparser) function(n *pg.Node) {
	from := n.GetRangeFunction()
	call := from.Functions[0].GetList().Items[0]
	uses := s.fieldsAt(syntax.LocationOf(call))
	if len(uses) == 0 || len(from.Functions) > 1 {
		return
	}
	targets, changed := knownColumns(s.Catalog.Object(uses[0].OID), uses[0])
	if !changed {
		return
	}
	if from.Ordinality {
		targets = append(targets,
			pg.MakeResTargetNodeWithVal(pg.MakeColumnRefNode(syntax.StringNodes([]string{"ordinality"}), syntax.Anywhere),
				syntax.Anywhere))
	}
	name := query.WrittenName(call)
	alias := cmp.Or(from.Alias, &pg.Alias{Aliasname: name})
	from.Alias, from.Lateral = nil, false
	n.Node = &pg.Node_RangeSubselect{RangeSubselect: &pg.RangeSubselect{Subquery: syntax.SelectOf(targets,
		&pg.Node{Node: n.Node}), Alias: alias, Lateral: true}}
}

// knownColumns returns a select list of the columns that a text uses, under the names that it has for them.
func knownColumns(o *catalog.Object, use catalog.Use) (targets []*pg.Node, changed bool) {
	for _, c := range use.Columns {
		if i := o.ColumnWith(c.ID); i >= 0 {
			changed = changed || o.Columns()[i].Name != c.Name
			column := pg.MakeColumnRefNode(syntax.StringNodes([]string{o.Columns()[i].Name}), syntax.Anywhere)
			targets = append(targets, pg.MakeResTargetNodeWithNameAndVal(c.Name, column, syntax.Anywhere))
		}
	}
	return targets, changed || len(targets) < len(o.Columns())
}

// sequenceArgument follows the name in nextval('name') and its like.
func (s deparser) sequenceArgument(call *pg.FuncCall) {
	if call.Args == nil ||
		!slices.Contains([]string{"nextval", "currval", "setval"}, syntax.Names(call.Funcname)[len(call.Funcname)-1]) {
		return
	}
	literal := cmp.Or(call.Args[0].GetTypeCast().GetArg(), call.Args[0])
	parts, _ := parser.SplitName(literal.GetAConst().GetSval().GetSval())
	if o, _ := s.bound(parts, catalog.Relations); o != nil {
		cast := &pg.TypeCast{
			Arg:      pg.MakeAConstStrNode(s.quotedName(o), -1),
			TypeName: &pg.TypeName{Names: syntax.StringNodes([]string{"regclass"}), Typemod: -1, Location: syntax.Anywhere},
		}
		call.Args[0] = &pg.Node{Node: &pg.Node_TypeCast{TypeCast: cast}}
	}
}

// ownColumn returns the column of the text's own table that had a name.
func (s deparser) ownColumn(name string) (c catalog.Column) {
	for _, use := range s.text.Uses {
		if i := slices.IndexFunc(use.Columns, func(c catalog.UsedColumn) bool {
			return c.Name == name
		}); use.Class == catalog.OwnColumns && i >= 0 && s.table != nil {
			return s.table.Columns()[s.table.ColumnWith(use.Columns[i].ID)]
		}
	}
	return c
}

// policyColumn gives a column of a policy's table its name of today. In a policy with a subquery, that has the table's too.
func (s deparser) policyColumn(ref *pg.ColumnRef, use catalog.Use) {
	path := syntax.Names(ref.Fields)
	if !slices.Contains(use.Calls, ref.Location) {
		return
	}
	name := path[len(path)-1]
	if !s.table.IsExternal() {
		name = cmp.Or(s.ownColumn(name).Name, name)
	}
	if ref.Fields = syntax.StringNodes([]string{name}); strings.Contains(strings.ToUpper(s.text.SQL), "SELECT") {
		ref.Fields = syntax.StringNodes([]string{s.table.Name, name})
	}
}

func (s deparser) column(ref *pg.ColumnRef) {
	if i := slices.IndexFunc(s.text.Uses, func(u catalog.Use) bool {
		return u.Class == catalog.OwnColumns && u.Calls != nil
	}); i >= 0 {
		s.policyColumn(ref, s.text.Uses[i])
	} else if s.table != nil && s.text.Use(catalog.OwnColumns, "", s.table.OID) != nil { // a trigger's OLD or NEW
		if path := syntax.Names(ref.Fields); len(path) > 1 && s.ownColumn(path[1]).ID != 0 {
			ref.Fields[1] = pg.MakeStrNode(s.ownColumn(path[1]).Name)
		}
	} else if c := s.ownColumn(syntax.Names(ref.Fields)[len(ref.Fields)-1]); c.ID != 0 {
		ref.Fields = syntax.StringNodes([]string{c.Name})
		if s.table.Kind == catalog.Domain && !strings.Contains(s.text.SQL, domainValue) {
			ref.Fields = syntax.StringNodes([]string{domainValue})
		}
	} else if len(ref.Fields) > 2 { // its relation may get an alias, which has no schema
		if o, _ := s.bound(syntax.Names(ref.Fields[:len(ref.Fields)-1]), catalog.Relations); o != nil {
			ref.Fields = ref.Fields[len(ref.Fields)-2:]
		}
	}
}

// relation gives a FROM item its name of now, and its columns the names that the text knew.
// renameRelation returns nil for one that is not bound.
func (s deparser) renameRelation(table *pg.RangeVar) (*catalog.Object, catalog.Use) {
	o, use := s.bound(syntax.NameParts(table), catalog.Relations)
	if o == nil {
		return nil, use
	}
	if table.Relname != o.Name {
		table.Alias = cmp.Or(table.Alias, &pg.Alias{Aliasname: table.Relname})
	}
	name := append([]string{""}, s.Name(o)...)
	table.Catalogname, table.Schemaname, table.Relname = "", name[len(name)-2], o.Name
	return o, use
}

func (s deparser) relation(n *pg.Node, written writtenNames) {
	table := n.GetRangeVar()
	o, use := s.renameRelation(table)
	if o == nil || o.IsExternal() {
		return
	}
	alias := cmp.Or(table.Alias, &pg.Alias{Aliasname: table.Relname})
	if written.everyColumn && len(use.Columns) > 0 && len(use.Columns) < len(o.Columns()) {
		targets, _ := knownColumns(o, use)
		table.Alias = nil
		n.Node = &pg.Node_RangeSubselect{RangeSubselect: &pg.RangeSubselect{Subquery: syntax.SelectOf(targets,
			&pg.Node{Node: n.Node}), Alias: alias}}
	} else if aliases := columnAliases(o, use, syntax.Names(alias.Colnames), written); aliases != nil {
		table.Alias = &pg.Alias{Aliasname: alias.Aliasname, Colnames: syntax.StringNodes(aliases)}
	}
}

// columnAliases returns names under which the text means what it meant, or nil if the columns have such names.
func columnAliases(o *catalog.Object, use catalog.Use, given []string, written writtenNames) (aliases []string) {
	known := map[int]string{}
	taken := maps.Clone(written.columns)
	for _, name := range use.Namesakes {
		delete(taken, name)
	}
	for i, c := range use.Columns {
		known[c.ID] = c.Name
		if i < len(given) {
			known[c.ID] = given[i]
		}
		taken[known[c.ID]] = true
	}
	needed := 0
	for i, c := range o.Columns() {
		alias := cmp.Or(known[c.ID], c.Name)
		for known[c.ID] == "" && taken[alias] {
			alias += "_1"
		}
		if aliases, taken[alias] = append(aliases, alias), true; alias != c.Name {
			needed = i + 1
		}
	}
	if needed == 0 {
		return nil
	}
	return aliases[:needed]
}

// writtenColumn returns today's name of the column of a changed table that a location names, or "".
func (s deparser) writtenColumn(location int32) string {
	for _, use := range s.text.Uses {
		if use.Class == catalog.Written && use.Name == query.SiteName(location) {
			return s.Catalog.Object(use.OID).Column(use.Columns[0].ID).Name
		}
	}
	return ""
}

func (s deparser) renameTargets(list []*pg.Node) {
	for _, n := range list {
		target := n.GetResTarget()
		target.Name = cmp.Or(s.writtenColumn(target.Location), target.Name)
	}
}
