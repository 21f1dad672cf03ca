package difftest

import (
	"context"
	"regexp"
	"slices"
	"strings"
)

// onSpark is a comparison that is made only when it is asked for.
const onSpark = "spark"

// operatorLine finds the name in a row of EXPLAIN that is a step of the plan.
var operatorLine = regexp.MustCompile(`^\("(?: *->  )?(\w[^"]*?)  \(rows=`)

func (r *runner) countSent(ctx context.Context, t trial) {
	var steps []string
	for _, row := range r.round.sessions[onSpark].ask(ctx, "EXPLAIN "+t.query.String()).rows {
		if match := operatorLine.FindStringSubmatch(row); match != nil {
			steps = append(steps, match[1])
		}
	}
	switch {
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
