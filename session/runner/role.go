package runner

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/internal/values/text"
	"github.com/pgsparkd/pgsparkd/internal/values/textsearch"
	"github.com/pgsparkd/pgsparkd/session/settings"
	"github.com/pgsparkd/pgsparkd/sql/command"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/parser"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

const packsSetting = "pgspark.packs"

// withSetting returns the settings with one changed. Those that choose a role are checked against the catalog.
func (r *Runner) withSetting(values *settings.Values, name, value string) (*settings.Values, error) {
	key := strings.ToLower(name)
	c := r.Transactions.Store.Lasting().Catalog
	if r.block != nil {
		c = r.block.Catalog()
	}
	if key != "role" && key != "session_authorization" {
		values, err := values.With(name, value)
		if err != nil {
			return nil, err
		}
		if key == replicationSetting && values.IsReplica && !c.Rights(catalog.OID(values.Role)).Superuser {
			return nil, pgerr.New(pgerr.InsufficientPrivilege, `permission denied to set parameter "%s"`, key)
		}
		if key == "default_text_search_config" {
			return withSearchConfig(c, values, key)
		}
		if key == "pgspark.dialect" {
			_, err = r.Registry.Load().Dialect(values.Dialect)
			return values, err
		}
		if key != packsSetting {
			return values, nil
		}
		if r.frame == nil && c.Rights(catalog.OID(values.Role)).Superuser {
			values.CheckedPacks = values.Packs
		}
		return values, r.Registry.Load().CheckPacks(values.Packs)
	}
	if r.frame != nil && r.frame.isWithinDefiner {
		return nil, pgerr.New(pgerr.InsufficientPrivilege, `cannot set parameter "%s" within security-definer function`, key)
	}
	if key == "role" && value == "none" {
		return actingAs(values.Fixed(key, value), c, values.SessionRole), nil
	}
	role, err := c.FindRole(value)
	switch {
	case err != nil:
		return nil, pgerr.New(pgerr.InvalidParameterValue, "%s", err)
	case key == "role" && !c.Rights(catalog.OID(values.SessionRole)).MayBecome(role.OID):
		return nil, pgerr.New(pgerr.InsufficientPrivilege, `permission denied to set role "%s"`, value)
	case key == "role":
		return actingAs(values.Fixed(key, value), c, uint32(role.OID)), nil
	case role.OID != r.loggedIn && !c.Rights(r.loggedIn).Superuser:
		return nil, pgerr.New(pgerr.InsufficientPrivilege, `permission denied to set session authorization "%s"`, value)
	}
	values = values.Fixed(key, value).Fixed("role", "none")
	values.SessionRole = uint32(role.OID)
	return actingAs(values, c, values.SessionRole), nil
}

const replicationSetting = "session_replication_role"

var onOrOff = map[bool]string{true: "on", false: "off"}

func actingAs(values *settings.Values, c *catalog.Catalog, role uint32) *settings.Values {
	values = values.Fixed("is_superuser", onOrOff[c.Rights(catalog.OID(role)).Superuser])
	values.Role = role
	return values
}

// startingSettings applies those of the database, then the role's, and then the client's own.
func (r *Runner) startingSettings(role *catalog.Object, given [][2]string) (*settings.Values, error) {
	c := r.Transactions.Store.Lasting()
	values, err := r.withSetting(r.Defaults, "session_authorization", role.Name)
	if err != nil {
		return nil, err
	}
	values = r.withStoredSettings(r.withStoredSettings(values, c.Object(catalog.TheDatabase)), role)
	for i := 0; i < len(given) && err == nil; i++ {
		values, err = r.withSetting(values, given[i][0], given[i][1])
	}
	return values, err
}

func (r *Runner) withStoredSettings(values *settings.Values, holder *catalog.Object) *settings.Values {
	for _, stored := range holder.SessionDefaults().Settings {
		name, value, _ := strings.Cut(stored, "=")
		changed, err := r.withSetting(values, name, value)
		if name == replicationSetting { // which only a superuser can have stored
			changed, err = values.With(name, value)
		}
		if err != nil { // as when its pack is gone, which must lock no one out
			r.owner.Notice("WARNING", pgerr.From(err))
			continue
		}
		if name == packsSetting && holder.SessionDefaults().PacksBySuperuser {
			changed.CheckedPacks = changed.Packs
		}
		values = changed
	}
	return values
}

// checkSetting is the analyzer's CheckSetting.
func (r *Runner) checkSetting(a command.Assignment) (string, error) {
	value, err := valueOf(a)
	if err != nil {
		return "", err
	}
	if strings.Contains(a.Name, "=") || strings.EqualFold(a.Name, "session_authorization") {
		return "", pgerr.New(pgerr.CantChangeRuntimeParam, `parameter "%s" cannot be stored`, a.Name)
	}
	changed, err := r.withSetting(r.Settings(), a.Name, value)
	if err != nil {
		return "", err
	}
	_, spelled, err := changed.Get(a.Name)
	return spelled + "=" + value, err
}

// role returns the session's at this moment.
func (r *Runner) role() catalog.OID { return cmp.Or(r.standIn, catalog.OID(r.Settings().Role)) }

// role returns the one that the statement began with.
func (e *env) role() catalog.OID { return cmp.Or(e.standIn, catalog.OID(e.values.Role)) }

// As implements [command.RoleEnv].
func (e *env) As(role catalog.OID) expr.Env {
	other := e.seeing(e.catalog)
	other.standIn = role
	return other
}

// withSearchConfig checks the configuration that a setting names, and adds its schema.
func withSearchConfig(c *catalog.Catalog, values *settings.Values, key string) (*settings.Values, error) {
	name, _, _ := values.Get(key)
	_, missing := textsearch.ConfigNamed(name)
	if missing == nil {
		return values, nil
	}
	if parts, err := parser.SplitName(name); err == nil {
		schemas := parts[:len(parts)-1]
		if len(schemas) == 0 {
			schemas = slices.Clone(values.SearchPath)
			if i := slices.Index(schemas, "$user"); i >= 0 {
				schemas[i] = c.RoleName(catalog.OID(values.Role))
			}
		}
		if o := c.Find(catalog.SearchConfig.Class(), parts[len(parts)-1], schemas...); o != nil {
			return values.With(key, text.QuoteIdent(o.Schema)+"."+text.QuoteIdent(o.Name))
		}
	}
	return nil, pgerr.New(pgerr.InvalidParameterValue, `invalid value for parameter "%s": "%s"`, key, name).
		WithDetail("%s", pgerr.From(missing).Message)
}
