package query

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/internal/values/number"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/coerce"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/parser"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Reader returns the expression that reads the text in a column as a type, which is named as in a cast.
func Reader(ctx command.Context, typeName string, text *expr.Column) (expr.Expr, error) {
	to, err := LookupType(ctx, typeName)
	if err != nil {
		return nil, err
	}
	if to.Type.IsPseudo() {
		return nil, pgerr.Unsupported("input of the type %s", to.Type)
	}
	a := New(ctx, parser.Statement{})
	read, err := a.viaText(text, to.Type)
	if err != nil {
		return nil, err
	}
	return a.Convert(read, to, extensions.Assignment)
}

// LookupType reads a type's name as it would be written in a cast.
func LookupType(ctx command.Context, name string) (types.Field, error) {
	return New(ctx, parser.Statement{}).typeNamed(name)
}

func (a *Analyzer) typeNamed(name string) (types.Field, error) {
	// The parser has no entry for a type alone. Whatever else the text holds is refused below.
	statements, err := parser.Parse("PREPARE p(" + name + "\n) AS SELECT")
	if err != nil {
		return types.Field{}, pgerr.From(err).At(0)
	}
	if len(statements) != 1 || len(statements[0].Node.GetPrepareStmt().GetArgtypes()) != 1 ||
		statements[0].Node.GetPrepareStmt().Query.GetSelectStmt().GetTargetList() != nil {
		return types.Field{}, syntax.Error(`invalid type name "%s"`, name)
	}
	inner := a.nest(a.Context, a.Privileges, sourceText{bound: a.bound, Recording: a.Recording})
	return inner.TypeName(statements[0].Node.GetPrepareStmt().Argtypes[0].GetTypeName())
}

// TypeName returns a field without a name.
func (a *Analyzer) TypeName(n *pg.TypeName) (types.Field, error) {
	if parts := syntax.Names(n.Names); len(parts) == 2 && parts[0] == "pgspark" {
		t, err := a.nestedType(parts[1], n.Typmods)
		if err == nil && len(n.ArrayBounds) > 0 {
			t = types.ListOf(t)
		}
		return types.Field{Type: t, Typmod: types.NoTypmod}, a.At(n.Location, err)
	}
	result, err := a.namedType(syntax.Names(n.Names))
	if result.Type == types.Int2 && len(n.Typmods) > 0 && !a.isPostgres() {
		result.Typmod = kernel.TinyintModifier
	} else if err == nil && len(n.Typmods) > 0 {
		result.Typmod, err = typeModifier(result.Type, n.Typmods)
	}
	if err == nil && len(n.ArrayBounds) > 0 && result.Type.Kind != types.KindArray {
		result.Type, err = coerce.ArrayOf(result.Type)
		result.InArray = result.Domain != 0
	}
	return result, a.At(n.Location, err)
}

func (a *Analyzer) namedType(parts []string) (types.Field, error) {
	name, builtin, err := a.BuiltinName(parts)
	if t := a.Registry.Type(name); t != nil && a.Reaches(t.Pack, parts, builtin) || err != nil && a.bound == nil {
		if t != nil {
			a.notePack(t.Pack, parts)
		}
		return types.Field{Type: t, Typmod: types.NoTypmod}, err
	}
	for _, class := range []catalog.Class{catalog.Types, catalog.Relations} {
		if found, err := a.LookUp(class, parts); err != nil {
			return types.Field{}, err
		} else if found != nil && found[0].Kind != catalog.Index && found[0].Kind != catalog.Sequence {
			a.note(class, parts, found[0], nil)
			return a.Resolver().Type(found[0].TypeOID())
		}
	}
	for _, pack := range a.Registry.On(a.Packs) {
		if t := pack.Dialect.TypeNames[name]; t != nil && len(parts) == 1 {
			return types.Field{Type: t, Typmod: types.NoTypmod}, nil
		}
	}
	if err := a.checkPack("type", parts); err != nil {
		return types.Field{}, err
	}
	if slices.Contains(absentTypes, parts[len(parts)-1]) {
		return types.Field{}, pgerr.Unsupported("the type %s", parts[len(parts)-1])
	}
	missing := pgerr.New(pgerr.UndefinedObject, `type "%s" does not exist`, strings.Join(parts, "."))
	if t := a.Registry.Type(name); t != nil && a.Registry.IsRelocatable(t.Pack) && !slices.Contains(a.Packs, t.Pack) {
		missing = missing.WithHint(createExtensionHint, t.Pack)
	}
	return types.Field{}, missing
}

// nestedType reads pgspark.list('t'), pgspark.map('k', 'v') or pgspark.struct('name', 't', ...).
func (a *Analyzer) nestedType(kind string, nodes []*pg.Node) (*types.Type, error) {
	var fields []types.Field
	for i, n := range nodes {
		if kind == "struct" && i%2 == 0 {
			continue
		}
		f, err := a.typeNamed(syntax.ConstantText(n.GetAConst()))
		if err != nil {
			return nil, err
		}
		f.Name = syntax.ConstantText(nodes[max(i-1, 0)].GetAConst())
		fields = append(fields, f)
	}
	switch {
	case slices.ContainsFunc(fields, func(f types.Field) bool { return f.Type.IsPseudo() }):
	case kind == "list" && len(fields) == 1:
		return types.ListOf(fields[0].Type), nil
	case kind == "map" && len(fields) == 2:
		return types.MapOf(fields[0].Type, fields[1].Type), nil
	case kind == "struct" && len(nodes)%2 == 0:
		return types.StructOf(fields...), nil
	}
	return nil, pgerr.New(pgerr.UndefinedObject, `type "pgspark.%s" with these modifiers does not exist`, kind)
}

func typeModifier(t *types.Type, nodes []*pg.Node) (int32, error) {
	if t.Modifier == nil {
		return 0, syntax.Error(`type modifier is not allowed for type "%s"`, t.Name)
	}
	arguments, err := lists.Map(nodes, func(n *pg.Node) (int32, error) {
		if n.GetAConst() == nil {
			return 0, syntax.Error("type modifiers must be simple constants or identifiers")
		}
		value, err := number.ParseInt(syntax.ConstantText(n.GetAConst()), 32)
		return int32(value), err
	})
	if err != nil {
		return 0, err
	}
	return t.Modifier.Parse(arguments)
}

func (a *Analyzer) constant(c *pg.A_Const) (expr.Expr, error) {
	switch value := c.Val.(type) {
	case *pg.A_Const_Ival:
		return &expr.Const{T: types.Int4, Value: int64(value.Ival.Ival)}, nil
	case *pg.A_Const_Boolval:
		return &expr.Const{T: types.Bool, Value: value.Boolval.Boolval}, nil
	case *pg.A_Const_Fval:
		for _, t := range []*types.Type{types.Int4, types.Int8} {
			if n, err := a.Parse(value.Fval.Fval, t); err == nil {
				return n, nil
			}
		}
		return a.Parse(value.Fval.Fval, types.Numeric)
	case *pg.A_Const_Bsval:
		return a.Parse(value.Bsval.Bsval, types.Bit)
	case *pg.A_Const_Sval:
		return a.stringLiteral(value.Sval.Sval, c.Location)
	}
	return expr.Null(types.Unknown), nil
}

// Parse reads a text as a constant of a type.
func (a *Analyzer) Parse(text string, t *types.Type) (expr.Expr, error) {
	value, err := t.Codec.ParseValue(text, a.Env.Settings())
	return &expr.Const{T: t, Value: value}, err
}

// param gives a parameter's value, if the statement has values.
func (a *Analyzer) param(n int) (expr.Expr, error) {
	const mostParams = 1<<16 - 1
	p := a.Params
	if n >= 1 && n <= len(a.body) {
		return a.body[n-1], nil
	}
	if p == nil || n < 1 || n > mostParams || p.Values != nil && n > len(p.Values) {
		return nil, pgerr.New(pgerr.UndefinedParameter, "there is no parameter $%d", n)
	}
	if p.Values != nil {
		return a.CheckFields(&expr.Const{T: p.Types[n-1], Value: p.Values[n-1]})
	}
	for len(p.Types) < n {
		p.Types = append(p.Types, nil)
	}
	return a.CheckFields(&expr.Param{T: cmp.Or(p.Types[n-1], types.Unknown), Number: n})
}

// TypeOfColumn reads %TYPE.
func (a *Analyzer) TypeOfColumn(path []string) (types.Field, error) {
	row, err := a.RowTypeOf(path[:len(path)-1])
	if err != nil {
		return types.Field{}, err
	}
	name := path[len(path)-1]
	if i := slices.IndexFunc(row.Type.Fields, func(f types.Field) bool { return f.Name == name }); i >= 0 {
		return row.Type.Fields[i], nil
	}
	return types.Field{}, pgerr.New(pgerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, name, row.Type.Name)
}

// RowTypeOf reads %ROWTYPE, of a relation or a composite type.
func (a *Analyzer) RowTypeOf(name []string) (types.Field, error) {
	o, err := a.FindRelation(name)
	if found, _ := a.LookUp(catalog.Types, name); err != nil && found != nil && found[0].Kind == catalog.Composite {
		o, err = found[0], nil
	}
	if err != nil {
		return types.Field{}, err
	}
	fields, err := a.Resolver().Fields(o)
	return types.Field{Type: o.RowType(fields), Typmod: types.NoTypmod}, err
}

// absentTypes are PostgreSQL's, and are refused rather than unknown.
var absentTypes = []string{"point", "line", "lseg", "box", "path", "polygon", "circle", "xml"}
