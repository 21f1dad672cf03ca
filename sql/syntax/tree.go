// Package syntax reads, compares and prints the trees that the parser gives.
//
// This package is not API: it may change in any release.
package syntax

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/pgsparkd/pgsparkd/internal/lists"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

func Unwrap(n *pg.Node) protoreflect.Message {
	m := n.ProtoReflect()
	if field := m.WhichOneof(m.Descriptor().Oneofs().Get(0)); field != nil {
		return m.Get(field).Message()
	}
	return m
}

// AnyNode reports whether test holds for a node of a syntax tree.
func AnyNode(m protoreflect.Message, test func(node any) bool) bool {
	found := test(m.Interface())
	m.Range(func(f protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		for i := 0; f.Message() != nil && f.IsList() && i < value.List().Len(); i++ {
			found = found || AnyNode(value.List().Get(i).Message(), test)
		}
		found = found || f.Message() != nil && !f.IsList() && AnyNode(value.Message(), test)
		return !found
	})
	return found
}

// NodesOf returns the nodes of one type in a syntax tree, outermost first.
func NodesOf[T any](root proto.Message) (found []T) {
	AnyNode(root.ProtoReflect(), func(node any) bool {
		if n, ok := node.(T); ok {
			found = append(found, n)
		}
		return false
	})
	return found
}

// Anywhere is the location of a use of fields that the text does not spell out, as in a cast of a row.
const Anywhere = -1

// LocationOf returns where a node, or what it takes a part of, was written.
func LocationOf(n *pg.Node) int32 {
	if part := n.GetAIndirection(); part != nil {
		return LocationOf(part.Arg)
	}
	if located, ok := Unwrap(n).Interface().(interface{ GetLocation() int32 }); ok {
		return located.GetLocation()
	}
	return Anywhere
}

// Shift adds to all the locations in a tree. A node that stands in it twice moves once.
func Shift(root *pg.Node, by int32) {
	moved := map[proto.Message]bool{}
	for _, n := range NodesOf[proto.Message](root) {
		m := n.ProtoReflect()
		if f := m.Descriptor().Fields().ByName("location"); f != nil && !moved[n] && m.Get(f).Int() >= 0 {
			moved[n] = true
			m.Set(f, protoreflect.ValueOfInt32(int32(m.Get(f).Int())+by))
		}
	}
}

// Key is equal for trees that differ only in where they were written, or in whether a call has a syntax of its own.
func Key(n proto.Message) string {
	var unplace func(protoreflect.Message)
	unplace = func(m protoreflect.Message) {
		m.Range(func(f protoreflect.FieldDescriptor, value protoreflect.Value) bool {
			switch {
			case f.Name() == "location" || f.Name() == "funcformat":
				m.Clear(f)
			case f.Message() != nil && f.IsList():
				for i := range value.List().Len() {
					unplace(value.List().Get(i).Message())
				}
			case f.Message() != nil:
				unplace(value.Message())
			}
			return true
		})
	}
	n = proto.Clone(n)
	unplace(n.ProtoReflect())
	key, _ := proto.MarshalOptions{Deterministic: true}.Marshal(n) // what was unmarshalled can be marshalled
	return string(key)
}

// Unsupported names a kind of node, as in "CREATE SEQ" for CreateSeqStmt.
func Unsupported(n *pg.Node) error {
	var words strings.Builder
	for i, r := range strings.TrimSuffix(string(Unwrap(n).Descriptor().Name()), "Stmt") {
		if i > 0 && r < 'a' {
			words.WriteByte(' ')
		}
		words.WriteRune(r)
	}
	return pgerr.Unsupported("%s", abbreviations.Replace(strings.ToUpper(words.String())))
}

// abbreviations turns the parser's names into the words that the user wrote.
var abbreviations = strings.NewReplacer("RULE", "CREATE RULE", " T S ", " TEXT SEARCH ", "CREATE AM", "CREATE ACCESS METHOD",
	"SEC LABEL", "SECURITY LABEL", "FOREIGN SERVER", "SERVER", "DEFINE", "this form of CREATE",
	"CREATEDB", "CREATE DATABASE", "DROPDB", "DROP DATABASE", "CREATE RANGE", "CREATE TYPE AS RANGE",
	" OP ", " OPERATOR ", " TRIG", " TRIGGER", " STATS", " STATISTICS", " FDW", " FOREIGN DATA WRAPPER", " P LANG",
	" LANGUAGE", "TABLE SPACE", "TABLESPACE",
	"XML EXPR", "the type xml", "XML SERIALIZE", "the type xml", "RANGE TABLE FUNC", "XMLTABLE")

func Error(format string, args ...any) error {
	return pgerr.New(pgerr.SyntaxError, format, args...)
}

func Names(nodes []*pg.Node) []string {
	list := make([]string, len(nodes))
	for i, n := range nodes {
		list[i] = n.GetString_().GetSval()
	}
	return list
}

func NameParts(n *pg.RangeVar) []string {
	return slices.DeleteFunc([]string{n.Catalogname, n.Schemaname, n.Relname}, func(part string) bool { return part == "" })
}

func StringNodes(list []string) []*pg.Node {
	nodes, _ := lists.Map(list, func(s string) (*pg.Node, error) { return pg.MakeStrNode(s), nil })
	return nodes
}

func IsStar(path []*pg.Node) bool { return len(path) > 0 && path[len(path)-1].GetAStar() != nil }
