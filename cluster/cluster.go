// Package cluster runs the heavy part of plans on Apache Spark. It has the
// planner strategy, and the tables of Spark's catalog.
//
// This package is not API: it may change in any release.
package cluster

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"

	"github.com/pgsparkd/pgsparkd/catalog/registry"
	"github.com/pgsparkd/pgsparkd/cluster/sparkconnect"
	"github.com/pgsparkd/pgsparkd/cluster/sparksql"
	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// Cluster is a Spark Connect server, which may be down. It is safe for concurrent use.
type Cluster struct {
	client    *sparkconnect.Client
	functions sparksql.Functions

	mutex   sync.Mutex
	probes  map[fileSetKey]probe
	sources map[string]*source // by Spark's name
	// downUntil spares queries that can do without Spark from waiting for one that does not answer.
	downUntil time.Time
}

// New does not connect.
func New(url string) (*Cluster, error) {
	client, err := sparkconnect.New(url, sparksql.Settings)
	if err != nil {
		return nil, fmt.Errorf("the URL of Spark: %w", err)
	}
	return &Cluster{client: client, probes: map[fileSetKey]probe{}}, nil
}

// Close is for when the sessions have ended.
func (c *Cluster) Close() error { return c.client.Close() }

// UseFunctions tells the cluster of the server's functions, before any query is planned.
func (c *Cluster) UseFunctions(loaded *registry.Registry) {
	c.functions = sparksql.NewFunctions(loaded)
}

// Inject adds the strategy.
func (c *Cluster) Inject(x *extensions.Extensions) { x.InjectPushdownStrategy("spark", c.plan) }

func (c *Cluster) ask(ctx context.Context, sql string, views ...sparkconnect.View) ([][]string, error) {
	return c.client.Texts(ctx, sparkconnect.Query{SQL: sql, Views: views})
}

var errSilent = pgerr.New(sparkconnect.Unreachable, "Spark does not answer")

func (c *Cluster) ping(ctx context.Context) error {
	const patience, rest = 5 * time.Second, 10 * time.Second
	c.mutex.Lock()
	resting := time.Now().Before(c.downUntil)
	c.mutex.Unlock()
	if resting {
		return errSilent
	}
	limited, cancel := context.WithTimeoutCause(ctx, patience, errSilent)
	defer cancel()
	err := c.client.Ping(limited)
	if limited.Err() != nil && ctx.Err() == nil {
		c.mutex.Lock()
		c.downUntil = time.Now().Add(rest)
		c.mutex.Unlock()
	}
	return err
}

// textSettings read the values that come as text, whatever the session's styles.
var textSettings = types.DefaultSettings()

func (c *Cluster) run(env expr.Env, f *sparksql.Fragment, push func(*vector.Batch) error) error {
	setting, _ := env.Setting("pgspark.batch_size")
	size, _ := strconv.ParseInt(setting, 10, 64)
	batch := vector.Batch{Columns: make([]*vector.Vector, len(f.Out))}
	var fromAbove error
	err := c.client.Run(env.Context(), f.Query, func(record arrow.Record) (err error) {
		for start := int64(0); start < record.NumRows() && fromAbove == nil; start += size {
			end := min(start+size, record.NumRows())
			for i, column := range f.Out {
				piece := array.NewSlice(record.Column(i), start, end)
				batch.Columns[i], err = vector.FromArrow(column.T, piece, textSettings)
				if piece.Release(); err != nil {
					return err
				}
			}
			batch.Len = int(end - start)
			fromAbove = push(&batch)
		}
		return fromAbove
	})
	if f.Assumes && fromAbove == nil && pgerr.Is(err, pgerr.NumericValueOutOfRange) {
		return pgerr.From(err).
			WithHint("Spark's decimals have 38 digits. With SET pgspark.engine = local, numerics are computed here, and have no such limit.")
	}
	return err
}
