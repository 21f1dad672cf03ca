package scalars

import (
	"fmt"

	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/javaformat"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

// Printf formats the arguments, which describe tells the types and texts of.
func Printf(
	c *ext.Context, format string, args ext.Rest, describe func(*ext.Context, vector.Ref) (javaformat.Argument, error),
) (string, error) {
	compiled, err := ext.Prepare(c, format, javaformat.CompilePrintf)
	if err != nil {
		return "", err
	}
	described := make([]javaformat.Argument, args.Len())
	for i := range described {
		if !args.At(i).IsNull() {
			if described[i], err = describe(c, args.At(i)); err != nil {
				return "", err
			}
		}
	}
	out, err := compiled.Append(c, c.Buffer(), described)
	return c.Text(out), err
}

// JavaValue describes a value as Java would hold and print it.
func JavaValue(c *ext.Context, value vector.Ref) javaformat.Argument {
	arg := javaformat.Argument{Text: string(value.AppendText(nil, c.Settings()))}
	switch t := value.Type(); t {
	case types.Bool:
		arg.Value, arg.Text = value.Bool(), fmt.Sprint(value.Bool())
	case types.Int2, types.Int4, types.Int8:
		arg.Value, arg.Bits = value.Int(), int(t.Size)*8
	case types.Float4, types.Float8:
		arg.Value, arg.Text = value.Float(), string(javaformat.AppendFloat(nil, value.Float(), int(t.Size)*8))
	case types.Numeric:
		arg.Value = value.Numeric()
	default:
		arg.Value = arg.Text
	}
	return arg
}
