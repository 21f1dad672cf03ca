package postgres

import (
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/internal/values/timeformat"
)

func injectTimeFormatting(x *ext.Extensions) {
	const timeDoc = "A time written by a template."
	x.InjectFunction(
		ext.Func3("to_char", func(c *ext.Context, t datetime.Timestamp, template string) (string, error) {
			if !t.IsFinite() || template == "" {
				return "", ext.ErrNull
			}
			return c.Text(timeTemplate(c, template).AppendTimestamp(c.Buffer(), t)), nil
		}).Infallible().Doc(timeDoc).
			Example("to_char(timestamp '2024-02-01 13:45', 'Dy FMDDth Mon, HH12:MI am')", "Thu 1st Feb, 01:45 pm"),
		ext.Func3("to_char", func(c *ext.Context, t datetime.TimestampTZ, template string) (string, error) {
			if !t.IsFinite() || template == "" {
				return "", ext.ErrNull
			}
			return c.Text(timeTemplate(c, template).AppendTimestampTZ(c.Buffer(), t, c.Settings().Zone)), nil
		}).Stable().Infallible().Doc(timeDoc),
		ext.Func3("to_char", func(c *ext.Context, v datetime.Interval, template string) (string, error) {
			if template == "" {
				return "", ext.ErrNull
			}
			out, err := timeTemplate(c, template).AppendInterval(c.Buffer(), v)
			return c.Text(out), err
		}).Doc("An interval written by a template."),
		ext.Func3("to_date", func(c *ext.Context, s, template string) (datetime.Date, error) {
			return timeTemplate(c, template).ParseDate(s)
		}).Doc("A date read by a template.").Example("to_date('29/02/2024', 'DD/MM/YYYY')", "2024-02-29"),
		ext.Func3("to_timestamp", func(c *ext.Context, s, template string) (datetime.TimestampTZ, error) {
			return timeTemplate(c, template).ParseTimestampTZ(s, c.Settings().Zone)
		}).Stable().Doc("An instant read by a template."),
	)
}

func timeTemplate(c *ext.Context, template string) *timeformat.Template {
	t, _ := ext.Prepare(c, template, func(template string) (*timeformat.Template, error) {
		return timeformat.Compile(template), nil
	})
	return t
}
