package optimizer

import "github.com/pgsparkd/pgsparkd/sql/plan"

// abandoned unwinds the passes, which have no errors to return, when the statement is cancelled.
type abandoned struct{}

// stopIfCancelled is a rule that changes nothing.
func (o *Optimizer) stopIfCancelled(n plan.Node) (plan.Node, bool) {
	if o.env.Context().Err() != nil {
		panic(abandoned{})
	}
	return n, false
}

// giveUp, when deferred, leaves the plan of a cancelled statement as it was. Running it gives the error.
func giveUp(result *plan.Node, original plan.Node) {
	if cause := recover(); cause == (abandoned{}) {
		*result = original
	} else if cause != nil {
		panic(cause)
	}
}
