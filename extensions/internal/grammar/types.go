package grammar

import (
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/pgsparkd/pgsparkd/extensions/internal/collated"
	"github.com/pgsparkd/pgsparkd/internal/values/datetime"
	"github.com/pgsparkd/pgsparkd/internal/values/numeric"
	"github.com/pgsparkd/pgsparkd/sql/kernel"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Tinyint is the modifier of a smallint that must fit 8 bits.
const Tinyint = kernel.TinyintModifier

// standardPrecision is that of Trino's times where none is written.
const standardPrecision = 3

// deepestType bounds the quoting of a column's type, which doubles at each level.
const deepestType = 16

func plain(t *types.Type) types.Field { return types.Field{Type: t, Typmod: types.NoTypmod} }

func typeTable(own map[string]types.Field) map[string]types.Field {
	for name, t := range map[string]*types.Type{
		"boolean": types.Bool, "smallint": types.Int2, "int": types.Int4, "integer": types.Int4, "bigint": types.Int8,
		"real": types.Float4, "double": types.Float8, "date": types.Date, "varchar": types.Text,
	} {
		own[name] = plain(t)
	}
	own["tinyint"] = types.Field{Type: types.Int2, Typmod: Tinyint}
	own["char"] = types.Field{Type: types.Bpchar, Typmod: lengthModifier(1)}
	own["character"], own["dec"], own["numeric"] = own["char"], own["decimal"], own["decimal"]
	return own
}

func lengthModifier(length int) int32 { return int32(length) + 4 }

var sparkTypes = typeTable(map[string]types.Field{
	"byte": {Type: types.Int2, Typmod: Tinyint}, "short": plain(types.Int2), "long": plain(types.Int8),
	"float": plain(types.Float4), "decimal": {Type: types.Numeric, Typmod: numeric.Typmod(10, 0)},
	"string": plain(types.Text), "binary": plain(types.Bytea), "variant": plain(types.JSONB),
	"timestamp": plain(types.TimestampTZ), "timestamp_ltz": plain(types.TimestampTZ),
	"timestamp_ntz": plain(types.Timestamp), "time": plain(types.Time),
})

var trinoTypes = typeTable(map[string]types.Field{
	"decimal": {Type: types.Numeric, Typmod: numeric.Typmod(MostDigits, 0)}, "varbinary": plain(types.Bytea),
	"timestamp": {Type: types.Timestamp, Typmod: standardPrecision}, "time": {Type: types.Time, Typmod: standardPrecision},
	"json": plain(types.JSON), "uuid": plain(types.UUID), "ipaddress": plain(types.Inet), "hyperloglog": plain(types.Bytea),
})

// isForeignType reports that the next type is none of the dialect's. It may be PostgreSQL's, a pack's or the user's.
func (p *parser) isForeignType() bool {
	word := strings.ToLower(p.peek().text)
	return p.types[word].Type == nil && !compositeWords[word] || p.ahead(1).key == "."
}

var compositeWords = words("array map struct row interval")

func (p *parser) foreignType() *pg.TypeName {
	t := &pg.TypeName{Location: p.here(), Typemod: -1}
	if t.Names = stringNodes(p.path()...); p.sees("(") {
		t.Typmods = bracketed(p, func() *pg.Node { return integer(p.whole()) })
	}
	if p.take("[ ]") {
		t.ArrayBounds = []*pg.Node{pg.MakeIntNode(-1)}
	}
	return t
}

// castTo reads the type of a cast.
func (p *parser) castTo(at int32, name string, value *pg.Node) *pg.Node {
	if p.hive && value.GetAConst().GetIsnull() && p.take("void") {
		return value
	}
	if p.isForeignType() && name == "cast" {
		return typeCast(at, value, p.foreignType())
	}
	start := p.peek().start
	p.knownType()
	return call(at, name, value, text(at, p.text[start:p.previous().end]))
}

func (p *parser) whole() int {
	n, err := strconv.ParseInt(p.peek().text, 10, 32)
	if err != nil {
		p.fail()
	}
	p.expectKind(numberToken)
	return int(n)
}

func (p *parser) precision() int {
	digits := p.whole()
	if digits > datetime.MaxPrecision {
		p.raise(p.previous(), pgerr.Unsupported("a time with more than %d decimals", datetime.MaxPrecision))
	}
	return digits
}

func (p *parser) knownType() types.Field { return p.typeAt(0) }

func (p *parser) typeAt(depth int) (f types.Field) {
	start := p.peek()
	if depth > deepestType {
		p.raise(start, pgerr.New(pgerr.StatementTooComplex, "a type is nested more than %d deep", deepestType))
	}
	if p.isForeignType() && p.isName(start) {
		p.refuse("the type " + start.text + " in this place")
	}
	switch word := strings.ToLower(p.next().text); word {
	case "array":
		f = p.typeParts(depth, 1)[0]
		f.Type = types.ListOf(f.Type)
	case "map":
		parts := p.typeParts(depth, 2)
		f = plain(types.MapOf(parts[0].Type, parts[1].Type))
		f.Type.Elem.Fields[0].Typmod, f.Type.Elem.Fields[1].Typmod = parts[0].Typmod, parts[1].Typmod
	case "struct", "row":
		if f = plain(types.StructOf()); !p.take("<>") {
			closing := p.openType()
			f = plain(types.StructOf(p.structFields(depth + 1)...))
			p.expect(closing)
		}
	case "interval":
		if f = plain(types.Interval); slices.Contains(fieldNames, strings.TrimSuffix(p.peek().key, "s")) {
			f.Typmod = p.span().Typmod()
		}
	default:
		if f = p.types[word]; f.Type == nil {
			p.at--
			p.fail()
		}
		f = p.modified(start, f)
	}
	if !p.hive && p.take("array") {
		f.Type = types.ListOf(f.Type)
	}
	return f
}

func (p *parser) openType() (closing string) {
	return map[string]string{"<": ">", "(": ")"}[p.expectAny("<", "(")]
}

func (p *parser) typeParts(depth, count int) (parts []types.Field) {
	closing := p.openType()
	for i := range count {
		if i > 0 {
			p.expect(",")
		}
		parts = append(parts, p.typeAt(depth+1))
	}
	p.expect(closing)
	return parts
}

var typeContinuations = words(", ) ( < with without precision")

func (p *parser) structFields(depth int) []types.Field {
	position := 0
	return list(p, func() types.Field {
		position++
		name := "col" + strconv.Itoa(position)
		if p.hive || !typeContinuations[p.ahead(1).key] {
			name = p.name()
			p.take(":")
		}
		f := p.typeAt(depth)
		f.Name = name
		if p.take("not null"); p.take("comment") {
			p.stringValue()
		}
		return f
	})
}

// modified reads the length, the precision or the zone after a type's name.
func (p *parser) modified(start token, f types.Field) types.Field {
	switch t := f.Type; {
	case t == types.Float8:
		p.take("precision")
	case t == types.Numeric && p.sees("("):
		numbers := append(bracketed(p, p.whole), 0)
		if len(numbers) > 3 || numbers[0] < 1 || numbers[0] > MostDigits || numbers[1] > numbers[0] {
			p.raise(start, pgerr.New(pgerr.InvalidParameterValue,
				"a decimal has from 1 to %d digits, and no more of them after the point", MostDigits))
		}
		f.Typmod = numeric.Typmod(numbers[0], numbers[1])
	case t.Category == types.CategoryString && p.take("("):
		const longest = 10 << 20
		if length := p.whole(); length <= longest {
			if f.Typmod = lengthModifier(length); t == types.Text {
				f.Type = types.Varchar
			}
		}
		p.expect(")")
	case t.Category == types.CategoryDateTime && t != types.Date:
		if p.take("(") {
			f.Typmod = int32(p.precision())
			p.expect(")")
		}
		if p.takeAny("with time zone", "with local time zone") != "" {
			f.Type = map[bool]*types.Type{true: types.TimeTZ, false: types.TimestampTZ}[t == types.Time]
		} else if p.take("without time zone") && t != types.Time {
			f.Type = types.Timestamp
		}
	}
	if p.hive && f.Type.Category == types.CategoryString && p.take("collate") {
		t, err := collated.Named(strings.Join(p.path(), "."))
		switch {
		case err != nil:
			p.raise(start, pgerr.From(err))
		case t != types.Text && f.Type != types.Text:
			p.raise(start, pgerr.Unsupported("a collation on a string with a length"))
		case t != types.Text:
			f.Type = t
		}
	}
	return f
}

// columnType reads the type of a table's column or of a function's parameter.
func (p *parser) columnType() *pg.TypeName {
	if p.isForeignType() {
		return p.foreignType()
	}
	at, f := p.here(), p.knownType()
	name, parts := postgresType(f)
	t := &pg.TypeName{Names: stringNodes(strings.Split(name, ".")...), Typemod: -1, Location: at}
	for _, part := range parts {
		t.Typmods = append(t.Typmods, pg.MakeAConstStrNode(part, nowhere))
	}
	if f.Type.IsArray() && f.Type.Nesting == types.NotNested {
		t.ArrayBounds = []*pg.Node{pg.MakeIntNode(-1)}
	}
	return t
}

// postgresType returns the name of a type, or of the elements of one of PostgreSQL's arrays, and its modifiers.
func postgresType(f types.Field) (name string, modifiers []string) {
	written := func(f types.Field) string {
		name, parts := postgresType(f)
		if f.Type.Nesting == types.NotNested {
			if f.Type == types.Interval || f.Type.Elem == types.Interval {
				return f.Type.String()
			}
			return f.Type.Format(f.Typmod)
		}
		for i, part := range parts {
			parts[i] = "'" + strings.ReplaceAll(part, "'", "''") + "'"
		}
		return name + "(" + strings.Join(parts, ", ") + ")"
	}
	switch t := f.Type; {
	case t.Nesting == types.List:
		return "pgspark.list", []string{written(types.Field{Type: t.Elem, Typmod: f.Typmod})}
	case t.Nesting == types.Map:
		return "pgspark.map", []string{written(t.Elem.Fields[0]), written(t.Elem.Fields[1])}
	case t.Nesting == types.Struct:
		for _, field := range t.Fields {
			modifiers = append(modifiers, field.Name, written(field))
		}
		return "pgspark.struct", modifiers
	case t.IsArray():
		return postgresType(types.Field{Type: t.Elem, Typmod: f.Typmod})
	case t == types.Int2 && f.Typmod == Tinyint:
		modifiers = []string{strconv.Itoa(int(Tinyint))}
	case collated.Of(t) != nil:
		return t.Name, nil
	case t == types.Interval:
		if span, ok := SpanOf(f.Typmod); ok {
			modifiers = []string{strconv.Itoa(int(span.mask()))}
		}
	case f.Typmod >= 0 && t.Modifier != nil:
		modifiers = strings.Split(strings.Trim(t.Modifier.Format(f.Typmod), "()"), ",")
	}
	return "pg_catalog." + f.Type.Name, modifiers
}
