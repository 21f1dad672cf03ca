// Package settings holds the values that SET and SHOW work on.
//
// This package is not API: it may change in any release.
package settings

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// Values is one immutable state of all settings.
type Values struct {
	texts map[string]string // by name in lower case

	// The rest is what the server itself goes by, read from the texts.
	Types      types.Settings
	SearchPath []string
	Packs      []string
	Dialect    string
	// CheckedPacks are those whose check rules hold even when they are off:
	// the last list that the operator or a superuser gave.
	CheckedPacks []string
	// Role is the OID of the current one, and SessionRole of the one that SET ROLE NONE returns to. The session sets them.
	Role, SessionRole uint32

	Timeout, LockTimeout, IdleTimeout, IdleTransactionTimeout time.Duration

	// OnSpark means that pgspark.engine is spark.
	OnSpark bool

	Threads   int
	BatchSize int
	// OperatorMemory is in bytes.
	OperatorMemory int64
	Codegen        bool
	BatchFunctions bool
	Optimizer      bool
	ReadOnly       bool
	// KeepsSnapshot means an isolation level above READ COMMITTED.
	KeepsSnapshot bool
	// IsReplica means that session_replication_role is replica.
	IsReplica bool
	// leastSeverity is the place of client_min_messages among its choices.
	leastSeverity int

	describing *Description
}

// Defaults returns the settings of a server that was given no flags.
func Defaults() *Values {
	v := &Values{texts: map[string]string{}, Types: *types.DefaultSettings()}
	for key, d := range definitions {
		if v.texts[key] = d.initial; d.read != nil {
			if _, err := d.read(v, d.initial); err != nil {
				panic(err)
			}
		}
	}
	return v
}

func unrecognized(name string) error {
	return pgerr.New(pgerr.UndefinedObject, `unrecognized configuration parameter "%s"`, name)
}

// Get returns a setting's value, and its name as SHOW spells it.
func (v *Values) Get(name string) (value, spelled string, err error) {
	key := strings.ToLower(name)
	value, ok := v.texts[key]
	if !ok {
		return "", "", unrecognized(name)
	}
	if d, ok := definitions[key]; ok {
		name = d.name
	}
	return value, name, nil
}

// With returns the settings with one changed. A name with a dot may be anyone's own.
func (v *Values) With(name, value string) (_ *Values, err error) {
	key, changed := strings.ToLower(name), *v
	switch d, known := definitions[key]; {
	case known && d.read == nil:
		return nil, pgerr.New(pgerr.CantChangeRuntimeParam, `parameter "%s" cannot be changed`, d.name)
	case known:
		given := value
		if value, err = d.read(&changed, given); err != nil && pgerr.From(err).Code != pgerr.FeatureNotSupported {
			return nil, pgerr.New(pgerr.InvalidParameterValue, `invalid value for parameter "%s": "%s"`, d.name, given).
				WithDetail("%s", err)
		}
	case !strings.Contains(key, ".") || strings.HasPrefix(key, "pgspark."):
		return nil, unrecognized(name)
	}
	changed.texts = maps.Clone(v.texts)
	changed.texts[key] = value
	return &changed, err
}

// Fixed returns the settings with another value for one that no client can change.
func (v *Values) Fixed(key, value string) *Values {
	changed := *v
	changed.texts = maps.Clone(v.texts)
	changed.texts[key] = value
	return &changed
}

// WithRolesOf returns v with the roles that other has chosen.
func (v *Values) WithRolesOf(other *Values) *Values {
	for _, key := range []string{"role", "session_authorization", "is_superuser"} {
		v = v.Fixed(key, other.texts[key])
	}
	v.Role, v.SessionRole = other.Role, other.SessionRole
	return v
}

// Keeping returns v with the names that were invented in later, emptied. As in PostgreSQL, such a name outlives its value.
func (v *Values) Keeping(later *Values) *Values {
	if v == later {
		return v
	}
	for key := range later.texts {
		if _, ok := v.texts[key]; !ok {
			v = v.Fixed(key, "")
		}
	}
	return v
}

// Join makes one value of those that SET lists.
func Join(name string, values []string) (string, error) {
	switch key := strings.ToLower(name); {
	case key == "search_path":
		values = slices.Clone(values)
		for i, value := range values {
			values[i] = text.QuoteIdent(value)
		}
	case len(values) > 1 && key != "datestyle" && key != "pgspark.packs":
		return "", pgerr.New(pgerr.InvalidParameterValue, "SET %s takes only one argument", name)
	}
	return strings.Join(values, ", "), nil
}

// Split undoes [Join], as far as SET needs it undone.
func Split(name, value string) []string {
	if !strings.EqualFold(name, "search_path") {
		return []string{value}
	}
	return text.SplitIdents(value)
}

var severities = map[string]int{"DEBUG": 4, "LOG": 5, "NOTICE": 6, "WARNING": 7}

// Wants reports whether the client is sent the messages of a severity.
func (v *Values) Wants(severity string) bool {
	return severity == "INFO" || severities[severity] >= v.leastSeverity
}

// Entry is one row of SHOW ALL.
type Entry struct{ Name, Value, Summary string }

// All returns the settings that the server defines, by name.
func (v *Values) All() (entries []Entry) {
	for _, key := range slices.Sorted(maps.Keys(definitions)) {
		entries = append(entries, Entry{definitions[key].name, v.texts[key], definitions[key].summary})
	}
	return entries
}

// Report calls send for each setting that clients track, if it differs from before, which may be nil.
func (v *Values) Report(before *Values, send func(name, value string)) {
	for _, key := range reported {
		if v != before && (before == nil || v.texts[key] != before.texts[key]) {
			send(definitions[key].name, v.texts[key])
		}
	}
}
