// Package linalg is an example of a pack: vectors and matrices as types, with
// functions, operators, a cast, an aggregate and an optimizer rule.
package linalg

import (
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
)

// Pack is what a binary passes to server.Main.
var Pack = ext.Pack{Name: "linalg", Description: "Vectors and matrices", Inject: func(x *ext.Extensions) {
	transpose := inject(x)
	x.InjectOptimizerRule("cancel_transposes", cancelTwice(transpose.Definition))
}}

// WithoutRule can be a program too, since it does not need the plan.
var WithoutRule = ext.Pack{Name: Pack.Name, Description: Pack.Description, Inject: func(x *ext.Extensions) { inject(x) }}

func inject(x *ext.Extensions) (transpose *ext.Function) {
	x.InjectType(VectorType, MatrixType, SparseType)

	x.Register("vec", func(elements ...float64) Vector { return elements }).
		Doc("A vector of the arguments.").Example("vec(1, 2)", `("{1,2}")`)
	x.Register("matrix", newMatrix).
		Doc("A matrix of that many rows and columns.").Example("(matrix(1, 2, '{3,4}')).columns", "2")
	x.Register("sparse", newSparse).
		Doc("A matrix with elements at some rows and columns; those of one cell are added.").
		Example("sparse(2, 2, '{2,1}', '{1,2}', '{5,0}')", "(2,2,{2},{1},{5})")
	x.Register("dot", dot).
		Doc("The dot product.").Example("dot(vec(1, 2), vec(3, 4))", "11")
	transpose = x.Register("transpose", Matrix.transposed).
		Doc("The matrix with its rows as columns.").Example("transpose(matrix(2, 3, '{1,2,3,4,5,6}'))", `(3,2,"{1,4,2,5,3,6}")`)

	x.InjectOperator("+", ext.Func2("vector_add", add).Doc("The sum.").Example("vec(1) + vec(2)", "({3})"))
	x.InjectOperator("*",
		ext.Func2("matrix_times", Matrix.times).Doc("The product.").Example("matrix(1, 2, '{3,4}') * vec(1, 2)", "({11})"),
		ext.Func2("matrix_times", Sparse.times).
			Doc("The product.").Example("matrix(1, 2, '{0,4}')::sparse_matrix * vec(1, 2)", "({8})"))
	x.InjectCast(ext.Assignment, ext.Func1("sparse_matrix", func(m Matrix) (Sparse, error) { return m.sparse(), nil }))

	x.InjectFunction(ext.Aggregate1("centroid", (*total).update, (*total).merge, centroid).
		Doc("The mean of vectors.").Example("centroid(vec(n, 1)) FROM generate_series(1, 3) n", `("{2,1}")`))
	return transpose
}

// cancelTwice rewrites f(f(m)) as m.
func cancelTwice(f *expr.Function) ext.Rule {
	argument := func(e expr.Expr) expr.Expr {
		if call, ok := e.(*expr.Call); ok && call.Fn == f {
			return call.Args[0]
		}
		return nil
	}
	return func(n plan.Node) (_ plan.Node, changed bool) {
		n = plan.MapExprs(n, func(root expr.Expr) expr.Expr {
			return expr.Rewrite(root, func(e expr.Expr) expr.Expr {
				if m := argument(argument(e)); m != nil {
					e, changed = m, true
				}
				return e
			})
		})
		return n, changed
	}
}
