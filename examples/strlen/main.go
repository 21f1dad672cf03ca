// Command strlen embeds a server and registers a function into a live session.
// It times that against the same body in a pack, written as built-ins are.
package main

import (
	"context"
	"fmt"
	"log"
	"runtime"
	"slices"
	"time"
	"unicode/utf8"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/server"
)

const rows, runs = 1_000_000, 51

var pack = ext.Pack{Name: "mine", Inject: func(x *ext.Extensions) {
	x.InjectFunction(ext.Func1("pack_len", func(s string) (int32, error) { return int32(utf8.RuneCountInString(s)), nil }))
}}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	srv, err := server.Embed(server.Config{Packs: []ext.Pack{pack}, DefaultPacks: pack.Name, Threads: 1})
	if err != nil {
		return err
	}
	defer func() { _ = srv.Shutdown(ctx) }()
	session, err := srv.Open(nil)
	if err != nil {
		return err
	}
	defer session.Close()

	if err := session.Register("str_len", func(s string) int32 { return int32(utf8.RuneCountInString(s)) }); err != nil {
		return err
	}
	if err := session.Exec(ctx, fmt.Sprintf("CREATE TABLE words AS SELECT 'word ' || n AS word FROM generate_series(1, %d) n", rows)); err != nil {
		return err
	}

	names := []string{"pack_len", "str_len"}
	var times [2][runs]time.Duration
	var allocations [2]uint64
	var answers [2]string
	for run := range runs {
		for i, name := range names {
			before, start := allocated(), time.Now()
			for record, err := range session.Query(ctx, "SELECT sum("+name+"(word)) FROM words") {
				if err != nil {
					return err
				}
				answers[i] = record.Column(0).ValueStr(0)
			}
			times[i][run], allocations[i] = time.Since(start), allocated()-before
		}
	}
	for i, name := range names {
		slices.Sort(times[i][:])
		fmt.Printf("%-8s  sum %s  median %v  %d allocations for %d rows\n", name, answers[i], times[i][runs/2],
			allocations[i], rows)
	}
	fmt.Printf("ratio %.2f\n", times[1][runs/2].Seconds()/times[0][runs/2].Seconds())
	return nil
}

func allocated() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.Mallocs
}
