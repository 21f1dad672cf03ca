package runner

import (
	"strings"
	"weak"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/session/settings"
)

// surroundings are the settings and the plans of a function that runs as another role, or that has SET clauses.
// They are kept with the caller's plans, so that neither's are lost with each call.
type surroundings struct {
	values *settings.Values
	plans  *planCache
}

type surroundingsKey struct {
	function *catalog.Object
	role     catalog.OID
}

// outside is what such a function's caller had. It is empty for any other function.
type outside struct {
	*surroundings
	callers  *planCache
	settings settingsState
	changed  []string
}

func (f *Frame) changeSurroundings(function *catalog.Object, role catalog.OID) error {
	r, changed := f.runner, function.Function().Settings
	f.outside = outside{}
	if len(changed) == 0 && !function.Function().SecurityDefiner && role == r.role() {
		return nil
	}
	callers, key := r.cache(), surroundingsKey{function, role}
	own := callers.within[key]
	if own == nil {
		own = &surroundings{values: callers.settings}
		for _, setting := range changed {
			name, value, _ := strings.Cut(setting, "=")
			values, err := r.withSetting(own.values, name, value)
			if err != nil {
				return err
			}
			values.CheckedPacks = callers.settings.CheckedPacks // which only a superuser's own SET changes
			own.values = values
		}
		if callers.within == nil {
			callers.within = map[surroundingsKey]*surroundings{}
		}
		callers.within[key] = own
	}
	f.outside = outside{own, callers, r.settings, changed}
	r.restore(settingsState{own.values, r.settings.lasting})
	if r.plans = weak.Make(own.plans); function.Function().SecurityDefiner || own.values.Role == callers.settings.Role {
		r.standIn = role
	}
	if r.standIn == catalog.OID(own.values.Role) {
		r.standIn = 0
	}
	return nil
}

// restoreSurroundings keeps what the function has set itself, but for SET LOCAL of those that it has clauses for.
func (f *Frame) restoreSurroundings() {
	r, was := f.runner, f.outside
	if was.surroundings == nil {
		return
	}
	was.plans = r.plans.Value()
	r.standIn, r.plans = was.callers.standIn, weak.Make(was.callers)
	now := r.settings
	if now.current == was.values {
		r.restore(settingsState{was.settings.current, now.lasting})
		return
	}
	for _, setting := range was.changed {
		name, _, _ := strings.Cut(setting, "=")
		lasting, _, _ := now.lasting.Get(name)
		if before, _, _ := was.settings.lasting.Get(name); before == lasting {
			before, _, _ = was.settings.current.Get(name)
			_ = r.set(name, &before, true) // it was the setting's value already
		}
	}
}
