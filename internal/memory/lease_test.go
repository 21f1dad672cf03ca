package memory

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

// The pool is 96 MB, and so has three least shares.
const limit, leastShare = 128 << 20, 32 << 20

func running(t *testing.T, b *Budget) *Lease {
	t.Helper()
	l := b.NewLease()
	if l.Begin(); l.Admit(t.Context()) != nil {
		t.Error("not admitted")
	}
	return l
}

func TestLargeQueriesWaitInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBudget(limit)
		first := []*Lease{running(t, b), running(t, b), running(t, b)}
		admitted := make(chan int, 3)
		for i := range 3 {
			go func() {
				running(t, b)
				admitted <- i
			}()
			synctest.Wait()
		}
		small := b.NewLease()
		if err := small.Take(t.Context(), 1<<10); err != nil || b.Waiting() != 3 {
			t.Fatalf("a small query got %v with %d waiting", err, b.Waiting())
		}
		small.Give(1 << 10)
		for i, l := range first {
			l.End()
			if synctest.Wait(); len(admitted) != 1 || <-admitted != i {
				t.Fatalf("query %d was not the only one to go on", i)
			}
		}
	})
}

func TestWaitingEndsWithACancelOrWhenNothingMoves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBudget(limit)
		for range 3 {
			running(t, b)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := b.NewLease().Admit(ctx); !errors.Is(err, context.DeadlineExceeded) || b.Waiting() != 0 {
			t.Errorf("got %v with %d waiting", err, b.Waiting())
		}
		began := time.Now()
		if running(t, b); time.Since(began) != patience {
			t.Errorf("waited %s", time.Since(began))
		}
	})
}

func TestRoomIsShared(t *testing.T) {
	b := NewBudget(limit)
	first := running(t, b)
	if room := first.Room(); room != 3*leastShare {
		t.Errorf("alone: %d", room)
	}
	second := running(t, b)
	if err := first.Take(t.Context(), 8<<20); err != nil || first.Room() != 40<<20 || second.Room() != 48<<20 {
		t.Errorf("two: %v, %d, %d", err, first.Room(), second.Room())
	}
}
