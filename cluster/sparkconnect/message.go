package sparkconnect

import (
	"iter"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// message is an encoded protocol buffer. The field numbers in this package are those of spark/connect/*.proto.
type message []byte

func (m message) with(field protowire.Number, value message) message {
	return protowire.AppendBytes(protowire.AppendTag(slices.Clip(m), field, protowire.BytesType), value)
}

func (m message) withText(field protowire.Number, text string) message {
	return m.with(field, message(text))
}

func (m message) withNumber(field protowire.Number, n uint64) message {
	return protowire.AppendVarint(protowire.AppendTag(slices.Clip(m), field, protowire.VarintType), n)
}

func nested(field protowire.Number, value message) message { return message{}.with(field, value) }

func pair(key, value string) message { return message{}.withText(1, key).withText(2, value) }

// field returns a field that holds a message, a string or bytes, or nil.
func (m message) field(wanted protowire.Number) message {
	for value := range m.fields(wanted) {
		return value
	}
	return nil
}

// fields gives each value of such a field that is repeated.
func (m message) fields(wanted protowire.Number) iter.Seq[message] {
	return func(yield func(message) bool) {
		for rest := m; len(rest) > 0; {
			number, kind, length := protowire.ConsumeField(rest)
			if length < 0 {
				return
			}
			if number == wanted && kind == protowire.BytesType {
				value, _ := protowire.ConsumeBytes(rest[protowire.SizeTag(number):])
				if !yield(value) {
					return
				}
			}
			rest = rest[length:]
		}
	}
}

// rawCodec lets gRPC carry messages as they are.
type rawCodec struct{}

func (rawCodec) Name() string                  { return "proto" }
func (rawCodec) Marshal(v any) ([]byte, error) { return v.(message), nil }

func (rawCodec) Unmarshal(data []byte, v any) error {
	*v.(*message) = slices.Clone(data)
	return nil
}

// Query is Spark SQL, with the views of files that it names.
type Query struct {
	SQL   string
	Views []View
}

// View names some files for the length of one query. No other query that runs at the time may use the name.
type View struct {
	Name, Format string
	// Schema is as in CREATE TABLE. Without one, Spark infers it.
	Schema  string
	Paths   []string
	Options map[string]string
}

// plan encodes a Plan.
func (q Query) plan() message {
	const read, sql, subqueryAlias, withRelations = 2, 10, 16, 41 // the kinds of Relation
	root := nested(sql, message{}.withText(1, q.SQL))
	if q.Views == nil {
		return nested(1, root)
	}
	relations := nested(1, root)
	for _, view := range q.Views {
		relations = relations.with(2,
			nested(subqueryAlias, nested(1, nested(read, nested(2, view.dataSource()))).withText(2, view.Name)))
	}
	return nested(1, nested(withRelations, relations))
}

// Spark takes each path for a pattern.
var globEscapes = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)

func (v View) dataSource() message {
	const format, schema, options, paths = 1, 2, 3, 4
	m := message{}.withText(format, v.Format)
	if v.Schema != "" {
		m = m.withText(schema, v.Schema)
	}
	for key, value := range v.Options {
		m = m.with(options, pair(key, value))
	}
	for _, path := range v.Paths {
		m = append(m, nested(paths, message(globEscapes.Replace(path)))...)
	}
	return m
}
