package expr

import "fmt"

// functionPanic is a panic that knows whose it is.
type functionPanic string

// NamePanic is deferred around a function's body. A panic goes on, to fail the statement, with the function's name.
func (fn *Function) NamePanic() {
	switch cause := recover().(type) {
	case nil:
	case functionPanic:
		panic(cause)
	default:
		panic(functionPanic(fmt.Sprintf("function %s panicked: %v", fn.Name, cause)))
	}
}
