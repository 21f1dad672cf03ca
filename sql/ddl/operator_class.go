package ddl

import (
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"
	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/sql/analyzer/query"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/syntax"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

var errClassOfIndex = pgerr.Unsupported("an operator class other than one for hash partitions")

// createOperatorClass takes one that keeps a type's own equality, and has a hash with a seed. No index can use it.
func createOperatorClass(a *query.Analyzer, n *pg.CreateOpClassStmt) (command.Command, error) {
	if err := a.Privileges.NeedSuperuser("create an operator class"); err != nil {
		return nil, err
	}
	hash := hashOfClass(n)
	if hash == nil {
		return nil, errClassOfIndex
	}
	o, err := newObject(a, catalog.OperatorClass, syntax.Names(n.Opclassname), false)
	if err != nil {
		return nil, err
	}
	f, err := a.TypeName(n.Datatype)
	if err != nil {
		return nil, err
	}
	function, err := findRoutine(a, catalog.Function, hash)
	if err != nil {
		return nil, err
	}
	d, signature := o.OperatorClass(), function.Signature()
	d.Type, d.Hash = query.RefOfType(f.Type), function.OID
	bigint := query.RefOfType(types.Int8)
	if !signature.Takes([]catalog.Param{{Type: d.Type}, {Type: bigint}}) || !signature.Result.Same(bigint) {
		return nil, invalidDefinition("hash function 2 must take the type and a bigint, and return bigint")
	}
	call, err := query.ParseExpr(&catalog.Text{SQL: fmt.Sprintf("%s.%s(value, %d)",
		text.QuoteIdent(function.Schema), text.QuoteIdent(function.Name), catalog.RowHashSeed)})
	if err != nil {
		return nil, err
	}
	d.Text, err = a.RecordExpr(call, func(a *query.Analyzer, n *pg.Node) error {
		value := query.Field{Name: "value", Value: expr.NewColumn(f.Type, "value")}
		_, err := a.Expr(query.NewScope(nil).Seeing([]*query.Item{{Fields: []query.Field{value}}}), n)
		return err
	})
	if err != nil {
		return nil, err
	}
	return create(a, o, false)
}

// hashOfClass returns nil unless the class has just = and FUNCTION 2.
func hashOfClass(n *pg.CreateOpClassStmt) (hash *pg.ObjectWithArgs) {
	const operator, function = 1, 2
	if n.Amname != "hash" || n.IsDefault || n.Opfamilyname != nil || len(n.Items) != 2 {
		return nil
	}
	equates := false
	for _, node := range n.Items {
		item := node.GetCreateOpClassItem()
		if item.Itemtype == function && item.Number == 2 {
			hash = item.Name
		} else if item.Itemtype == operator && item.Number == 1 {
			equates = slices.Equal(syntax.Names(item.Name.Objname), []string{"="})
		}
	}
	if !equates {
		return nil
	}
	return hash
}

// hashClass returns nil if a name means none that was made with SQL.
func hashClass(a *query.Analyzer, name []*pg.Node) *catalog.Object {
	if name == nil {
		return nil
	}
	class, _ := findNamed(a, catalog.OperatorClass, syntax.Names(name))
	return class
}

// useHashClass has the part of a key that is being recorded depend on a class.
func useHashClass(a *query.Analyzer, class *catalog.Object, part expr.Expr) error {
	if !class.OperatorClass().Type.Same(query.RefOfType(part.Type())) {
		return pgerr.New(pgerr.DatatypeMismatch,
			`operator class "%s" does not accept data type %s`, class.Name, part.Type())
	}
	uses := &a.Recording.Text.Uses
	*uses = append(*uses, catalog.Use{Class: class.Kind.Class(), Name: class.Name, OID: class.OID})
	return checkKeyPart(a, part, catalog.ByHash, &pg.PartitionElem{})
}
