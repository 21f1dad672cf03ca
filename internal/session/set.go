package session

import (
	"strings"

	"github.com/pgsparkd/pgsparkd/internal/settings"
	"github.com/pgsparkd/pgsparkd/sql/analyzer"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/types"
)

// settingsState is the settings in force, and those that will be once the transaction commits, without what SET LOCAL did.
type settingsState struct{ current, lasting *settings.Values }

func (s *Session) current() *settings.Values {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.settings.current
}

func (s *Session) restore(to settingsState) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.settings = settingsState{to.current.Keeping(s.settings.current), to.lasting.Keeping(s.settings.current)}
}

// set changes a setting, to the value that it started with if value is nil.
func (s *Session) set(name string, value *string, local bool) error {
	if value == nil {
		initial, _, _ := s.initial.Get(name)
		value = &initial
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	current, err := s.withSetting(s.settings.current, name, *value)
	if err != nil {
		return err
	}
	lasting := s.settings.lasting
	switch {
	case local || strings.HasPrefix(strings.ToLower(name), "transaction_"):
	case lasting == s.settings.current:
		lasting = current
	default:
		spelled, _, _ := current.Get(name)
		lasting, err = s.withSetting(lasting, name, spelled)
	}
	s.settings = settingsState{current, lasting}
	return err
}

func (s *Session) assign(assignments []analyzer.Assignment, local bool) error {
	for _, a := range assignments {
		value, err := settings.Join(a.Name, a.Values)
		switch {
		case err != nil:
		case a.Name == "":
			s.resetAll()
		case a.Name == "transaction_isolation" && s.tx.hasQueried:
			err = pgerr.New(pgerr.ActiveSQLTransaction, "SET TRANSACTION ISOLATION LEVEL must be called before any query")
		case a.Values == nil:
			err = s.set(a.Name, nil, local)
		default:
			err = s.set(a.Name, &value, local)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// resetAll leaves the transaction's own modes, and the roles, as they are.
func (s *Session) resetAll() {
	modes := transactionModes(s.current(), "")
	s.restore(settingsState{s.initial.WithRolesOf(s.settings.current), s.initial.WithRolesOf(s.settings.lasting)})
	s.setModes(modes)
}

func textFields(names ...string) []types.Field {
	fields := make([]types.Field, len(names))
	for i, name := range names {
		fields[i] = types.Field{Name: name, Type: types.Text, Typmod: types.NoTypmod}
	}
	return fields
}

// show returns the result of SHOW.
func (s *Session) show(name string) (fields []types.Field, rows [][]string, err error) {
	if name != "all" {
		value, spelled, err := s.current().Get(name)
		return textFields(spelled), [][]string{{value}}, err
	}
	for _, entry := range s.current().All() {
		rows = append(rows, []string{entry.Name, entry.Value, entry.Summary})
	}
	return textFields("name", "setting", "description"), rows, nil
}
