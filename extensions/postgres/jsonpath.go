package postgres

import (
	ext "github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/values/jsonb"
	"github.com/pgsparkd/pgsparkd/internal/values/jsonpath"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// injectJSONPath adds the path functions, or their twins that use the session's
// time zone to compare times with and without one.
func injectJSONPath(x *ext.Extensions, zoned bool) {
	query := jsonPathBody(zoned, (*jsonpath.Path).Query)
	inject := func(f *ext.Function, summary, path, result string) {
		if zoned {
			f = f.Named(f.Definition.Name + "_tz").Stable()
			summary += ", with the session's time zone"
		}
		x.InjectFunction(f.Params("target", "path", "vars", "silent").Defaults("{}", "false").
			Doc(summary+".").Example(f.Definition.Name+"('[1, 2, 3]', '"+path+"')", result))
	}
	const filter = "$[*] ? (@ > 1)"
	inject(ext.Func5("jsonb_path_exists", jsonPathTest(zoned, (*jsonpath.Path).Exists)), "Whether a path finds an item",
		filter, "t")
	inject(ext.Func5("jsonb_path_match", jsonPathTest(zoned, (*jsonpath.Path).Match)),
		"The result of a path that is a predicate", "$[0] > 1", "f")
	inject(ext.Func5("jsonb_path_query_array",
		jsonPathBody(zoned, func(p *jsonpath.Path, d jsonb.Value, o jsonpath.Options) (types.JSONBValue, error) {
			items, err := p.Query(d, o)
			return types.JSONBValue(jsonb.NewArray(items...)), err
		})), "An array of the items that a path finds", filter, "[2, 3]")
	inject(ext.Func5("jsonb_path_query_first",
		jsonPathBody(zoned, func(p *jsonpath.Path, d jsonb.Value, o jsonpath.Options) (ext.Nullable[types.JSONBValue], error) {
			items, err := p.Query(d, o)
			if len(items) == 0 {
				return ext.Nullable[types.JSONBValue]{}, err
			}
			return ext.Nullable[types.JSONBValue]{Value: types.JSONBValue(items[0]), Valid: true}, err
		})), "The first item that a path finds", filter, "2")
	inject(ext.Set5("jsonb_path_query",
		func(c *ext.Context, d types.JSONBValue, path types.JSONPathValue, variables types.JSONBValue, silent bool,
			emit func(types.JSONBValue) error,
		) error {
			items, err := query(c, d, path, variables, silent)
			for i := 0; err == nil && i < len(items); i++ {
				err = emit(types.JSONBValue(items[i]))
			}
			return err
		}), "A row for each item that a path finds", filter, "2\n3")
}

type jsonPathFunction[R any] = func(c *ext.Context, d types.JSONBValue, path types.JSONPathValue, variables types.JSONBValue, silent bool) (R, error)

func jsonPathBody[R any](
	zoned bool, evaluate func(*jsonpath.Path, jsonb.Value, jsonpath.Options) (R, error),
) jsonPathFunction[R] {
	return func(c *ext.Context, d types.JSONBValue, text types.JSONPathValue, variables types.JSONBValue, silent bool) (result R, err error) {
		path, err := ext.Prepare(c, string(text), jsonpath.Parse)
		if err != nil {
			return result, err
		}
		options := jsonpath.Options{Variables: jsonb.Value(variables), Silent: silent, Context: c.Context()}
		if zoned {
			options.Settings = &c.Settings().Settings
		}
		return evaluate(path, jsonb.Value(d), options)
	}
}

func jsonPathTest(
	zoned bool, test func(*jsonpath.Path, jsonb.Value, jsonpath.Options) (bool, bool, error),
) jsonPathFunction[ext.Nullable[bool]] {
	return jsonPathBody(zoned,
		func(p *jsonpath.Path, d jsonb.Value, o jsonpath.Options) (result ext.Nullable[bool], err error) {
			result.Value, result.Valid, err = test(p, d, o)
			return result, err
		})
}
