package server

import (
	"os"
	"runtime"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/pgsparkd/pgsparkd/internal/memory"
)

func (c Config) memoryLimit() int64 {
	if c.MemoryLimit != 0 {
		return c.MemoryLimit
	}
	available, err := memlimit.FromSystem()
	if err != nil {
		available = 4 << 30
	}
	if container, err := memlimit.FromCgroup(); err == nil {
		available = min(available, container)
	}
	return int64(available / 2)
}

func (c Config) newBudget() (*memory.Budget, error) {
	// The rest of the limit is for what is not charged: plans, connections, and garbage.
	budget := memory.NewBudget(c.memoryLimit() / 4 * 3)
	if budget.Disk.Dir, budget.Disk.Limit = c.TempDir, c.TempLimit; c.TempDir == "" {
		return budget, nil
	}
	trial := budget.Disk.NewFile()
	defer trial.Close()
	_, err := trial.Append(nil)
	return budget, err
}

// tuneCollector holds the process to the limit until release is called. It is
// for Main alone: a program that embeds the server owns its runtime.
func tuneCollector(limit int64) (release func()) {
	// The collector runs each time the heap doubles, which for a small heap is many times
	// in a query. Bytes that are never touched count as heap but take no memory.
	ballast := make([]byte, min(limit/8, 128<<20))
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit + int64(len(ballast)))
	}
	return func() { runtime.KeepAlive(ballast) }
}
