package difftest

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/cluster/sparksql"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// onSpark is a comparison that is made only when it is asked for.
const onSpark = "spark"

// operatorLine finds the name in a row of EXPLAIN that is a step of the plan.
var operatorLine = regexp.MustCompile(`^\("(?: *->  )?(\w[^"]*?)  \(cost=`)

// oneRowOfAFile takes a call to Spark, which is sent no query that reads only a list.
const oneRowOfAFile = ", (SELECT FROM t1 WHERE id = 1) one"

func staysLocal(s signature) bool {
	if s.isCast {
		return slices.ContainsFunc([]*types.Type{s.fn.Params[0], s.fn.Result}, func(t *types.Type) bool {
			return t != types.Numeric && sparksql.TypeName(t) == ""
		})
	}
	return !sparksql.Translates(s.pack, s.fn) && s.fn.Op.Symbol() == ""
}

// rowsThatAreSent drops those with a value that Spark has not, since one would keep the whole call here.
func (r *runner) rowsThatAreSent(ctx context.Context, t trial, rows []*part) (sent []*part) {
	for _, tried := range rows {
		for _, row := range rows {
			row.gone = row != tried
		}
		if steps, hasReasons := r.explainOnSpark(ctx, t); slices.Contains(steps, "Spark") && !hasReasons {
			sent = append(sent, tried)
		}
	}
	for _, row := range rows {
		row.gone = !slices.Contains(sent, row)
	}
	return sent
}

func (r *runner) explainOnSpark(ctx context.Context, t trial) (steps []string, hasReasons bool) {
	for _, row := range r.round.sessions[onSpark].ask(ctx, "EXPLAIN "+t.query.String()).rows {
		if match := operatorLine.FindStringSubmatch(row); match != nil {
			steps = append(steps, match[1])
		}
		hasReasons = hasReasons || strings.HasPrefix(row, `("Not sent`)
	}
	return steps, hasReasons
}

func (r *runner) countSent(ctx context.Context, t trial) {
	switch steps, _ := r.explainOnSpark(ctx, t); {
	case slices.Equal(steps, []string{"Spark"}):
		r.report.Sent["sent whole"]++
	case slices.Equal(steps, []string{"Project", "Spark"}):
		r.report.Sent["sent but for the select list"]++
	case slices.Contains(steps, "Spark"):
		r.report.Sent["sent in part"]++
	case slices.ContainsFunc(steps, func(step string) bool { return strings.HasSuffix(step, "_file") }):
		r.report.Sent["not sent"]++
	default:
		r.report.Sent["not sent, since it reads no file"]++
	}
}
