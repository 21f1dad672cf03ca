package integration

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pgsparkd/pgsparkd/session/syscat"
	"github.com/pgsparkd/pgsparkd/sql/expr"
)

var rewriteReference = flag.Bool("rewrite-reference", false, "write docs/functions.md from the packs")

const referenceCommand = "go test ./integration -run Reference -rewrite-reference"

func TestFunctionReferenceIsCurrent(t *testing.T) {
	const path = "../docs/functions.md"
	if *rewriteReference {
		if err := os.WriteFile(path, []byte(functionReference()), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if written, err := os.ReadFile(path); err != nil || string(written) != functionReference() {
		t.Errorf("docs/functions.md is out of date (%v): run %s", err, referenceCommand)
	}
}

func functionReference() string {
	text := fmt.Appendf(nil, "# Functions\n\nThis file is written from the packs by `%s`.\n"+
		"The view `pgspark.functions` has the same, and the functions behind operators. Each example follows `SELECT`.\n",
		referenceCommand)
	for _, pack := range builtInPacks {
		contents, overloads := pack.Load(), map[string][]*expr.Function{}
		isOperator := map[*expr.Function]bool{}
		for _, operator := range contents.Operators {
			isOperator[operator.Fn] = true
		}
		for _, fn := range contents.Functions {
			if !isOperator[fn] || fn.Examples != nil {
				overloads[fn.Name] = append(overloads[fn.Name], fn)
			}
		}
		text = fmt.Appendf(text, "\n## %s\n\n%s\n\n| Function | Summary | Example |\n|---|---|---|\n", pack.Name,
			pack.Description)
		for _, name := range slices.Sorted(maps.Keys(overloads)) {
			text = append(text, referenceRow(overloads[name])...)
		}
	}
	return string(text)
}

func referenceRow(overloads []*expr.Function) string {
	var signatures, summaries []string
	example := ""
	for _, fn := range overloads {
		signatures = append(signatures, "`"+syscat.Signature(fn)+"`")
		if !slices.Contains(summaries, fn.Summary) {
			summaries = append(summaries, fn.Summary)
		}
		if example == "" && fn.Examples != nil {
			example = fmt.Sprintf("`%s` gives `%s`", fn.Examples[0].SQL, fn.Examples[0].Result)
		}
	}
	cell := strings.NewReplacer("|", `\|`, "\n", "`, `").Replace
	return fmt.Sprintf("| %s | %s | %s |\n", cell(strings.Join(signatures, "<br>")), cell(strings.Join(summaries, " ")),
		cell(example))
}
