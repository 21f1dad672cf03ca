package runner

import (
	"github.com/pgsparkd/pgsparkd/sql/parser"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// ReserveFor charges a long text's syntax tree to the memory limit, until release is called.
func (r *Runner) ReserveFor(sql string) (release func(), _ error) {
	const freeBytes = 64 << 10
	if len(sql) <= freeBytes || len(sql) > parser.MaxQueryBytes { // which the parser refuses by name
		return func() {}, nil
	}
	budget, cost := r.Budget, parser.Cost(sql)
	if budget.Reserve(cost) != nil {
		return nil, pgerr.New(pgerr.OutOfMemory, "out of memory: parsing this query of %d bytes takes about %d MB",
			len(sql), cost>>20).
			WithHint("Send shorter statements, load rows with COPY, or raise --memory-limit.")
	}
	return func() { budget.Release(cost) }, nil
}
