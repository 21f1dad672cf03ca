package engine

import (
	"context"
	"iter"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// shop is a whole provider. It has one writable table, shop.stock, which it keeps for itself.
type shop struct {
	committed atomic.Pointer[stock]
	closed    atomic.Bool
}

func (*shop) Name() string { return "the shop" }

func (s *shop) List(context.Context) (*catalog.Listing, error) {
	return &catalog.Listing{Schemas: map[string]map[string]catalog.Storage{"shop": {"stock": s}}}, nil
}

func (s *shop) Open(r catalog.Resolver, table *catalog.Object) (plan.Table, error) {
	return s.committed.Load().Open(r, table)
}

var stockFields = []types.Field{
	{Name: "item", Type: types.Text, Typmod: types.NoTypmod},
	{Name: "count", Type: types.Int4, Typmod: types.NoTypmod},
}

// stock is one version of the table.
type stock struct {
	shop *shop
	rows [][]types.Value
}

func (s *stock) Open(catalog.Resolver, *catalog.Object) (plan.Table, error) {
	columns := make([]*vector.Vector, len(stockFields))
	for i, f := range stockFields {
		columns[i] = vector.New(f.Type, len(s.rows))
		for at, row := range s.rows {
			columns[i].Set(at, row[i])
		}
	}
	return openStock{plan.TableOf(stockFields, columns...), s}, nil
}

func (s *stock) Commit(context.Context) (catalog.Storage, error) {
	if s.shop.closed.Load() {
		return nil, pgerr.New(pgerr.IOError, "the shop is closed")
	}
	s.shop.committed.Store(s)
	return s.shop, nil
}

func (*stock) Release() {}

type openStock struct {
	plan.Table
	version *stock
}

func (s openStock) NewWriter(context.Context) (catalog.TableWriter, error) {
	return &stockWriter{old: s.version}, nil
}

type stockWriter struct {
	old   *stock
	added [][]types.Value
}

func (w *stockWriter) Insert(rows *vector.Batch) error {
	for i := range rows.Len {
		w.added = append(w.added, []types.Value{rows.Columns[0].At(i).Value(), rows.Columns[1].At(i).Value()})
	}
	return nil
}

func (*stockWriter) Abandon() {}

func (w *stockWriter) Finish(positions iter.Seq[uint64]) (catalog.Storage, error) {
	next, deleted := &stock{shop: w.old.shop}, slices.Collect(positions)
	for number, row := range w.old.rows {
		if _, isDeleted := slices.BinarySearch(deleted, uint64(number)); !isDeleted {
			next.rows = append(next.rows, row)
		}
	}
	next.rows = append(next.rows, w.added...)
	return next, nil
}

func openShop(t *testing.T) (*shop, *Engine) {
	t.Helper()
	s := &shop{}
	s.committed.Store(&stock{shop: s, rows: [][]types.Value{{"nail", int64(10)}, {"bolt", int64(2)}}})
	return s, mustOpen(t, newDisk(), s)
}

const allStock = "SELECT string_agg(item || '=' || count, ' ' ORDER BY item) FROM shop.stock"

func TestProvidersTableIsQueriedAndChanged(t *testing.T) {
	s, e := openShop(t)
	u := connect(t, e)
	u.want(allStock, "bolt=2 nail=10")
	u.want("SELECT data_type FROM information_schema.columns WHERE table_name = 'stock' ORDER BY ordinal_position",
		"text\ninteger")
	u.want("INSERT INTO shop.stock VALUES ('nut', '7') RETURNING count + 1", "8")
	u.want("UPDATE shop.stock SET count = count * 2 WHERE item <> 'nail'", "")
	u.want("DELETE FROM shop.stock WHERE count = 10 RETURNING item", "nail")
	u.want(`MERGE INTO shop.stock USING (VALUES ('nut', 1), ('pin', 3)) AS d (name, n) ON item = name
		WHEN MATCHED THEN UPDATE SET count = count + n WHEN NOT MATCHED THEN INSERT VALUES (name, n)`, "")
	u.want(allStock, "bolt=4 nut=15 pin=3")
	if rows := s.committed.Load().rows; len(rows) != 3 {
		t.Errorf("the provider has %v", rows)
	}

	s.committed.Store(&stock{shop: s, rows: [][]types.Value{{"washer", int64(1)}}})
	u.want(allStock, "washer=1")
}

func TestProvidersTableTakesPartInTransactions(t *testing.T) {
	s, e := openShop(t)
	u, other := connect(t, e), connect(t, e)
	u.want("BEGIN; DELETE FROM shop.stock WHERE item = 'nail'; SAVEPOINT s; UPDATE shop.stock SET count = 0; ROLLBACK TO s", "")
	u.want(allStock, "bolt=2")
	other.want(allStock, "bolt=2 nail=10")
	u.want("COMMIT", "")
	other.want(allStock, "bolt=2")

	u.want("BEGIN; DELETE FROM shop.stock; ROLLBACK", "")
	u.want("BEGIN; DELETE FROM shop.stock; CREATE TABLE beside (n int)", "0A000")
	u.want("ROLLBACK", "")
	s.closed.Store(true)
	u.want("DELETE FROM shop.stock", "58030")
	other.want(allStock, "bolt=2")

	u.want("CREATE ROLE guest; GRANT USAGE ON SCHEMA shop TO guest; GRANT SELECT ON shop.stock TO guest; SET ROLE guest", "")
	u.want(allStock, "bolt=2")
	u.want("DELETE FROM shop.stock", "42501")
}

func TestProvidersTableTakesNoKeys(t *testing.T) {
	_, e := openShop(t)
	u := connect(t, e)
	u.want("CREATE TABLE items (item text PRIMARY KEY)", "")
	u.want("ALTER TABLE shop.stock ADD PRIMARY KEY (item)", "0A000")
	u.want("ALTER TABLE shop.stock ADD UNIQUE (item)", "0A000")
	u.want("ALTER TABLE shop.stock ADD FOREIGN KEY (item) REFERENCES items", "0A000")
	u.want("CREATE UNIQUE INDEX ON shop.stock (item)", "0A000")
	u.want("CREATE TABLE orders (item text REFERENCES shop.stock (item))", "0A000")
}
