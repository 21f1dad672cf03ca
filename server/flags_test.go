package server

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/pgsparkd/pgsparkd/extensions"
)

func TestOptions(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{"windows": "\uFEFFse cret\r\n", "empty": "\n", "two": "a\nb\n"} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		environment, arguments string
		want                   Config
		refusal                string
	}{
		{"", "", Config{Listen: defaultListen, DefaultPacks: "postgres"}, ""},
		{"", "a --threads 3 b --memory-limit=1.5gb --packs= --listen :1",
			Config{Listen: ":1", Paths: []string{"a", "b"}, Threads: 3, MemoryLimit: 3 << 29}, ""},
		{"THREADS=2 MEMORY_LIMIT=512MB PACKS= LISTEN= PASSWORD=p", "--threads 4",
			Config{Listen: defaultListen, Threads: 4, MemoryLimit: 512 << 20, Password: "p"}, ""},
		{"PASSWORD_FILE=windows", "--packs a,b", Config{Listen: defaultListen, DefaultPacks: "a,b", Password: "se cret"}, ""},
		{"", "--password-file empty", Config{}, "one line"},
		{"", "--password-file two", Config{}, "one line"},
		{"PASSWORD=p", "--password-file windows", Config{}, "is set too"},
		{"", "--memory-limit 512", Config{}, "such as 512MB"},
		{"THREADS=0", "", Config{}, "PGSPARKD_THREADS"},
		{"", "a --port 1", Config{}, "not defined"},
	} {
		t.Run(c.environment+" "+c.arguments, func(t *testing.T) {
			for setting := range strings.FieldsSeq(c.environment) {
				name, value, _ := strings.Cut(setting, "=")
				t.Setenv("PGSPARKD_"+name, value)
			}
			got, err := parseOptions(strings.Fields(c.arguments), []extensions.Pack{{Name: "postgres"}})
			got.Packs = nil
			if c.refusal == "" && (err != nil || !reflect.DeepEqual(got.Config, c.want)) {
				t.Errorf("got %+v, %v", got.Config, err)
			}
			if c.refusal != "" && (err == nil || !strings.Contains(err.Error(), c.refusal)) {
				t.Errorf("got the error %v, want %q", err, c.refusal)
			}
		})
	}
}
