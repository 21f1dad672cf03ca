package sparkconnect

import (
	"context"

	"google.golang.org/protobuf/encoding/protowire"
)

// Kind is a kind of Spark's types. Its value is the number of its field in a DataType.
type Kind protowire.Number

// The kinds that callers tell apart.
const (
	Binary       Kind = 2
	Date         Kind = 14
	Timestamp    Kind = 15
	TimestampNTZ Kind = 16
	Array        Kind = 20
	Struct       Kind = 21
	Map          Kind = 22
)

// Field is a column, or a part of one.
type Field struct {
	Name string
	Kind Kind
	// Parts are the fields of a struct, the element of an array, or the key and the value of a map.
	Parts []Field
}

// Schema returns the columns of a query, which is not run.
// DESCRIBE cannot do that, since it does not quote the names of fields.
func (c *Client) Schema(ctx context.Context, q Query) ([]Field, error) {
	const askSchema, givenSchema = 4, 2
	sessionID, _, err := c.configure(ctx)
	if err != nil {
		return nil, c.explain(ctx, err)
	}
	response, err := c.call(ctx, "AnalyzePlan", c.request(sessionID).with(askSchema, nested(1, q.plan())))
	if err != nil {
		return nil, c.explain(ctx, err)
	}
	return fieldOf("", response.field(givenSchema).field(1)).Parts, nil
}

func fieldOf(name string, dataType message) Field {
	number, _, _ := protowire.ConsumeTag(dataType)
	f, details := Field{Name: name, Kind: Kind(number)}, dataType.field(number)
	switch f.Kind {
	case Array:
		f.Parts = []Field{fieldOf("", details.field(1))}
	case Map:
		f.Parts = []Field{fieldOf("", details.field(1)), fieldOf("", details.field(2))}
	case Struct:
		for field := range details.fields(1) {
			f.Parts = append(f.Parts, fieldOf(string(field.field(1)), field.field(2)))
		}
	}
	return f
}
