package storage

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/internal/storage/spelling"
	"github.com/pgsparkd/pgsparkd/sql/types"
	"github.com/pgsparkd/pgsparkd/vector"
)

const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// hivePartitions returns the columns that folders named KEY=VALUE give, and each file's values for them.
func hivePartitions(files listed) (keys []types.Field, values [][]types.Value) {
	values = make([][]types.Value, len(files.entries))
	var texts [][]types.Value // by key, then by file
	for file, e := range files.entries {
		for _, folder := range partitionFolders(files.roots[file], e.Path) {
			name, value, found := strings.Cut(folder, "=")
			if name = identifier(unescape(name)); !found || name == "" {
				continue
			}
			key := findField(keys, name)
			if key < 0 {
				key, keys, texts = len(keys), append(keys, types.Field{Name: name, Typmod: types.NoTypmod}), append(texts, make([]types.Value, len(values)))
			}
			if value != hiveNull {
				texts[key][file] = unescape(value)
			}
		}
	}
	for key := range keys {
		typed := typePartition(keys[key].Name, texts[key])
		keys[key].Type = typed.Type()
		for file := range values {
			values[file] = append(values[file], typed.At(file).Value())
		}
	}
	return keys, values
}

// partitionFolders returns those between a root and a file, after the partitions that the root's own path ends with.
func partitionFolders(root, file string) []string {
	if root == file {
		return nil
	}
	for strings.Contains(path.Base(root), "=") {
		root = root[:strings.LastIndexByte(root, '/')]
	}
	names := strings.Split(file[len(root):], "/")
	return names[:len(names)-1]
}

// isInItsFolder reports that the path of a lake's part gives the partition that the log does, as is usual but not required.
func (p *part) isInItsFolder() bool {
	t := p.table
	if len(t.partitions) == 0 {
		return true
	}
	below, isBelow := strings.CutPrefix(p.Path, t.roots[0])
	folders := strings.Split(strings.TrimPrefix(below, "/"), "/")
	return isBelow && slices.EqualFunc(folders[:len(folders)-1], t.partitions, func(folder string, column int) bool {
		field, want := t.fields[column], hiveNull
		if value, _ := p.Value(column); value != nil {
			if want = string(field.Type.Codec.AppendValue(nil, value, folderSettings)); want == hiveNull {
				return false
			}
		}
		return unescape(folder) == field.Name+"="+want
	})
}

var folderSettings = types.DefaultSettings()

func unescape(text string) string {
	if plain, err := url.PathUnescape(text); err == nil {
		text = plain
	}
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// paddedKeys are numbers even with a zero in front, which otherwise makes a code.
var paddedKeys = []string{"month", "week", "day", "hour", "minute"}

func typePartition(name string, texts []types.Value) *vector.Vector {
	spelled := vector.Of(types.Text, texts...)
	var seen spelling.Seen
	for row, text := range spelled.Strings() {
		if spelled.IsNull(row) {
			continue
		}
		if len(text) == 2 && text[0] == '0' && slices.Contains(paddedKeys, strings.ToLower(name)) {
			spelled.Strings()[row] = text[1:]
		}
		seen.AddExact(spelled.Strings()[row])
	}
	reading := seen.Reading(spelling.Habits{})
	if reading.Type == types.Unknown || reading.Type == types.Text {
		return vector.Of(types.Text, texts...)
	}
	typed := vector.New(reading.Type, len(texts))
	for row, text := range spelled.Strings() {
		if spelled.IsNull(row) {
			typed.SetNull(row)
		} else if !reading.Set(typed, row, text) {
			return vector.Of(types.Text, texts...)
		}
	}
	return typed
}
