package integration

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/pgsparkd/pgsparkd/"

// packs stands for the sub-folders of extensions.
const packs = "extensions/"

// layers is the order in which imports point. A folder belongs to the layer of the nearest folder above it that is listed.
var layers = [][]string{
	{"cmd", "server/packtest"},
	{"server"},
	{"server/internal/engine"},
	{"wire"},
	{"session"},
	{"session/routine/interpreter"},
	{"session/runner"},
	{"session/routine", "session/discovery", "session/login", "session/syscat"},
	{"session/txn", "session/settings"},
	{"exec/write"},
	{"exec"},
	{"storage/datadir"},
	{"storage/iceberg/rest"},
	{"storage/files", "storage/managed", "storage/postgres", "cluster"},
	{"storage/delta", "storage/iceberg"},
	{"storage/lake"},
	{"storage/publish"},
	{"storage/formats"},
	{"storage/objectstore", "storage/cache", "storage/keytype"},
	{"sql/optimizer"},
	{"sql/analyzer"},
	{"sql/ddl"},
	{"sql/analyzer/utility", "sql/analyzer/stored"},
	{"sql/analyzer/dml"},
	{"sql/analyzer/partition"},
	{"sql/ddl/methods"},
	{"sql/analyzer/query", "sql/plparser"},
	{"sql/analyzer/coerce", "sql/acl", "sql/command", "sql/syntax"},
	{"sql/parser"},
	{"catalog"},
	{"catalog/registry"},
	{packs},
	{"sql/copyformat", "sql/sqljson", "sql/rangetypes", "sql/sqlhash", "sql/searchtypes"},
	{"sql/kernel"},
	{"extensions"},
	{"sql/internal", "sql/plan/remark", "sql/plan/barrier"},
	{"sql/plan"},
	{"sql/expr"},
	{"internal/packing", "internal/keyindex"},
	{"vector"},
	{"internal/packing/layout"},
	{"sql/types"},
	{"wire/backend"},
	{"internal/memory"},
	{"internal/values", "internal/lists", "internal/scope", "internal/tally", "internal/outage", "internal/password"},
	{"internal/simd"},
	{"sql/pgerr"},
}

// confined are the imports that only some folders may have.
var confined = map[string][]string{
	"github.com/jackc/pgproto3": {"wire"},
	"github.com/pganalyze/pg_query_go": {
		"sql/parser", "sql/plparser", "sql/syntax", "sql/analyzer", "sql/ddl", "sql/acl", "extensions/internal/grammar",
	},
	"github.com/apache/arrow/go/v17/parquet": {"storage"},
	"github.com/duckdb":                      nil,
	"github.com/jackc/pgx":                   {"server/packtest", "storage/postgres"},
}

func within(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(path+"/", folder+"/") })
}

func layerOf(path string) int {
	if strings.HasPrefix(path, packs) {
		return slices.IndexFunc(layers, func(folders []string) bool { return slices.Contains(folders, packs) })
	}
	layer := slices.IndexFunc(layers, func(folders []string) bool { return slices.Contains(folders, path) })
	if parent := strings.LastIndex(path, "/"); layer < 0 && parent > 0 {
		return layerOf(path[:parent])
	}
	return layer
}

// importFault says what is wrong with an import, if anything.
func importFault(from, imported string) string {
	for library, folders := range confined {
		if within(imported, library) && !within(from, folders...) {
			return "the library is not for this folder"
		}
	}
	to, isOurs := strings.CutPrefix(imported, module)
	switch {
	case layerOf(from) < 0:
		return "the folder has no layer"
	case !isOurs:
	case layerOf(to) < layerOf(from):
		return "it points up the layers"
	case within(from, "exec") && within(to, "storage"):
		return "the executor knows tables only by their interfaces"
	case within(from, "wire") && !within(to, "wire", "sql/pgerr"):
		return "the protocol knows no SQL"
	case strings.HasPrefix(to, packs) && !within(from, "cmd", "server", "extensions/contrib", to) &&
		!within(to, "extensions/internal", "extensions/host"):
		return "only the server's assembly names a pack"
	}
	return ""
}

func TestImportsPointDown(t *testing.T) {
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-C", "..", "-f",
		`{{.ImportPath}} {{join .Imports " "}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		from := strings.TrimPrefix(paths[0], module)
		if within(from, "examples", "integration") {
			continue
		}
		if layerOf(from) < 0 {
			t.Errorf("%s has no layer: give it one here and in docs/architecture.md", from)
			continue
		}
		for _, imported := range paths[1:] {
			if fault := importFault(from, imported); fault != "" {
				t.Errorf("%s imports %s: %s", from, imported, fault)
			}
		}
	}
}

func TestImportFaultsAreSeen(t *testing.T) {
	for from, imported := range map[string]string{
		"sql/analyzer":        module + "exec",
		"exec/write":          module + "storage/managed",
		"extensions":          module + "extensions/core",
		"extensions/postgres": module + "catalog",
		"wire":                module + "sql/types",
		"exec":                "github.com/pganalyze/pg_query_go/v5",
		"internal/misc":       "fmt",
		"misc":                "fmt",
	} {
		if importFault(from, imported) == "" {
			t.Errorf("%s may import %s", from, imported)
		}
	}
}

func TestAProgramNeedsNeitherCgoNorTheEngine(t *testing.T) {
	const format = `{{if not .Standard}}{{.ImportPath}} {{len .CgoFiles}}{{end}}`
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", format, "../extensions/program").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		path, cgoFiles, _ := strings.Cut(strings.TrimSpace(line), " ")
		folder, isOurs := strings.CutPrefix(path, module)
		if isOurs && (cgoFiles != "0" || layerOf(folder) < layerOf(packs) || folder == "extensions/host") {
			t.Errorf("extensions/program imports %s, which has cgo or is part of the server", path)
		}
	}
}
