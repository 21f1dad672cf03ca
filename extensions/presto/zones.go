package presto

import (
	"cmp"
	"slices"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/internal/packkit"
	"github.com/pgsparkd/pgsparkd/extensions/internal/scalars"
	"github.com/pgsparkd/pgsparkd/extensions/internal/typing"
	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/internal/values/javatime"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// In Presto a timestamp with time zone keeps its zone, and here it is only an instant. So the zone travels
// with the expression: a call that gives a value a zone has that zone as its last argument. A function that reads
// a value's clock follows the value back to such calls, and is passed their zone. An empty zone is the session's.

var zoneGivers = []string{"at_timezone", "with_timezone", "date_add", "date_trunc"}

var errZoneLost = pgerr.Unsupported("reading the clock of a timestamp whose own time zone has been lost").
	WithHint("Values that may be in several zones do not keep them. Give the value one where it is read, with at_timezone(value, zone).")

var atTimezone = ext.Func3("at_timezone",
	func(c *ext.Context, t types.TimestampTZValue, zone string) (types.TimestampTZValue, error) {
		_, err := zoneNamed(c, zone)
		return t, err
	})

func injectZones(x *ext.Extensions) {
	packkit.Define(x, "The same instant, whose clock the date functions around it read in a zone.",
		"hour(at_timezone(TIMESTAMPTZ '2030-01-01 00:00Z', 'Asia/Tokyo'))", "9", atTimezone.Named("at_timezone"))
	packkit.Define(x, "The instant at which a zone's clocks show a timestamp.",
		"with_timezone(TIMESTAMP '2030-01-01 09:00', 'Asia/Tokyo')", "2030-01-01 00:00:00+00",
		ext.Func3("with_timezone", func(c *ext.Context, wall vector.Ref, zone string) (types.TimestampTZValue, error) {
			m, err := momentIn(c, wall, zone)
			if err != nil {
				return 0, err
			}
			return m.Instant()
		}).Signature(types.TimestampTZ, types.Timestamp, types.Text).Stable())
}

func zoneNamed(c *ext.Context, name string) (*datetime.Zone, error) {
	if name == "" {
		return c.Settings().Zone, nil
	}
	return ext.Prepare(c, name, javatime.LookupZone)
}

func momentIn(c *ext.Context, value vector.Ref, zoneName string) (javatime.Moment, error) {
	zone, err := zoneNamed(c, zoneName)
	if err != nil {
		return javatime.Moment{}, err
	}
	return scalars.MomentOf(value, zone)
}

var sessionZone = &expr.Const{T: types.Text, Value: ""}

// ownZone returns the zone that a call gives its result, or nil if there is none but the session's.
func ownZone(e expr.Expr) expr.Expr {
	if zone := givenZone(e); zone != sessionZone {
		return zone
	}
	return nil
}

// zoneOf returns the zone in which a value's clock is read.
func zoneOf(e expr.Expr) (expr.Expr, error) {
	if zone := givenZone(e); zone != nil {
		return zone, nil
	}
	if e.Type() != types.TimestampTZ {
		return sessionZone, nil
	}
	search := zoneSearch{seen: map[expr.Expr]bool{}}
	search.visit(e)
	zone := cmp.Or(append(search.zones, expr.Expr(sessionZone))...)
	for _, other := range search.zones {
		if expr.Any(other, expr.Is[*expr.Column]) || expr.IsVolatile(other) || expr.HasSubquery(other) {
			return nil, errZoneLost // it had a meaning only in its own row
		}
		if other != zone {
			zone = oneZone.Call(types.Text, zone, other)
		}
	}
	return zone, nil
}

// oneZone fails unless two zones are the same, which for the session's is known only when the query runs.
var oneZone = ext.Func3("one_zone", func(c *ext.Context, first, second string) (string, error) {
	var names [2]string
	for i, name := range []string{first, second} {
		zone, err := zoneNamed(c, name)
		if err != nil {
			return "", err
		}
		names[i] = zone.Name()
	}
	if names[0] != names[1] {
		return "", errZoneLost
	}
	return first, nil
}).Stable()

// givenZone returns the zone that a call gives its result, or nil.
func givenZone(e expr.Expr) expr.Expr {
	call, ok := e.(*expr.Call)
	if !ok || call.T != types.TimestampTZ || !slices.Contains(zoneGivers, call.Fn.Name) {
		return nil
	}
	if zone := call.Args[len(call.Args)-1]; typing.IsText(zone.Type()) {
		return zone
	}
	return nil
}

// zoneSearch follows a value back to all the places where it may have been made.
type zoneSearch struct {
	seen  map[expr.Expr]bool
	zones []expr.Expr
}

func (s *zoneSearch) visit(e expr.Expr) {
	if c, ok := e.(*expr.Const); s.seen[e] || ok && c.Value == nil {
		return
	}
	s.seen[e] = true
	if zone := givenZone(e); zone != nil {
		s.add(zone)
		return
	}
	sources := slices.DeleteFunc(sourcesOf(e), func(e expr.Expr) bool { return e == nil || !holdsInstants(e.Type()) })
	if len(sources) == 0 {
		s.add(sessionZone)
	}
	for _, source := range sources {
		s.visit(source)
	}
}

func (s *zoneSearch) add(zone expr.Expr) {
	if !slices.ContainsFunc(s.zones, func(other expr.Expr) bool { return expr.Equal(other, zone) }) {
		s.zones = append(s.zones, zone)
	}
}

func sourcesOf(e expr.Expr) []expr.Expr {
	switch e := e.(type) {
	case *expr.Column:
		if several, ok := e.Source.(*expr.Coalesce); ok {
			return slices.Clone(several.Args)
		}
		return []expr.Expr{e.Source}
	case *expr.Subquery:
		return []expr.Expr{e.Relation.Columns()[0]}
	case *expr.Let:
		return []expr.Expr{e.Body}
	case *expr.Map:
		return []expr.Expr{e.Body}
	}
	return slices.Clone(e.Children())
}

func holdsInstants(t *types.Type) bool {
	holds := func(f types.Field) bool { return holdsInstants(f.Type) }
	return t == types.TimestampTZ || t.Elem != nil && holdsInstants(t.Elem) || t.Shape != nil && holdsInstants(t.Shape) ||
		slices.ContainsFunc(t.Fields, holds)
}

// inOwnZone makes, for each type of one parameter, a function that calls f with that argument's zone added.
func inOwnZone(f *ext.Function, param int, list ...*types.Type) (overloads []*ext.Function) {
	for _, body := range packkit.Over(f, param, list...) {
		fn := body.Definition
		if t := fn.Params[param]; t != types.Time {
			body.Stable()
		}
		overloads = append(overloads, ext.Builder(fn.Name, func(_ expr.Binder, args []expr.Expr) (expr.Expr, error) {
			zone, err := zoneOf(args[param])
			if err != nil {
				return nil, err
			}
			return body.Call(fn.Result, append(slices.Clip(args), zone)...), nil
		}).Signature(fn.Result, fn.Params[:len(fn.Params)-1]...))
	}
	return overloads
}
