// Package session runs clients' statements: it holds their settings,
// transactions, prepared statements and portals, and takes each query from text to rows.
package session

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/pgsparkd/pgsparkd/catalog"
	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/internal/backend"
	"github.com/pgsparkd/pgsparkd/internal/memory"
	"github.com/pgsparkd/pgsparkd/internal/settings"
	"github.com/pgsparkd/pgsparkd/internal/storage"
	"github.com/pgsparkd/pgsparkd/internal/storage/managed"
	"github.com/pgsparkd/pgsparkd/internal/syscat"
	"github.com/pgsparkd/pgsparkd/sql/expr"
	"github.com/pgsparkd/pgsparkd/sql/pgerr"
	"github.com/pgsparkd/pgsparkd/sql/plan"
)

// Config is what an engine is made of.
type Config struct {
	// Packs are all that are linked in, core too. DefaultPacks lists those that are on in a new session.
	Packs        []extensions.Pack
	DefaultPacks string
	Threads      int
	Budget       *memory.Budget
	// Tables are those of files, by their names in public.
	Tables map[string]plan.Source
	// DataDir is where what is made with SQL is kept. Without it, that lasts until the engine ends.
	DataDir string
	// Folder, if it is set, takes the place of DataDir.
	Folder managed.Folder
	Cache  *storage.Cache
	Log    zerolog.Logger
}

// Engine is what all sessions share.
type Engine struct {
	config   Config
	registry *catalog.Registry
	defaults *settings.Values

	store    *managed.Store
	locks    locks
	sessions atomic.Int64

	activity     *syscat.Sessions
	described    syscat.Cache
	transactions atomic.Int64
}

// NewEngine loads the packs, opens the data folder and names the tables.
func NewEngine(config Config) (_ *Engine, err error) {
	e := &Engine{config: config, activity: syscat.NewSessions(), locks: locks{queues: map[catalog.OID][]*transaction{}}}
	if e.defaults, err = settings.Defaults().With("pgspark.packs", config.DefaultPacks); err != nil {
		return nil, err
	}
	if e.registry, err = catalog.NewRegistry(append(withCatalogs(config.Packs), e.ownPack()), e.defaults.Packs); err != nil {
		return nil, err
	}
	if err := e.registry.CheckPacks(e.defaults.Packs); err != nil {
		return nil, err
	}
	for _, pack := range e.registry.Packs() {
		e.logFunctions("pack "+pack.Name, pack.Functions)
	}
	folder := config.Folder
	if folder == nil && config.DataDir != "" {
		if folder, err = managed.OpenFolder(config.DataDir); err != nil {
			return nil, err
		}
	}
	if e.store, err = managed.Open(folder, config.Budget, config.Cache); err != nil {
		return nil, err
	}
	if err := e.bindFiles(); err != nil { // as on a full disk, where the rest must still be served
		config.Log.Error().Err(err).Msg("new tables of files are not served")
	}
	return e, nil
}

// Close closes the data folder, once the sessions have ended.
func (e *Engine) Close() error { return e.store.Close() }

func (e *Engine) withSetting(values *settings.Values, name, value string) (*settings.Values, error) {
	values, err := values.With(name, value)
	if err != nil {
		return nil, err
	}
	return values, e.registry.CheckPacks(values.Packs)
}

// Open implements [backend.Opener].
func (e *Engine) Open(processID uint32, parameters map[string]string, client backend.Client) (backend.Session, error) {
	user := parameters["user"]
	s := &Session{
		engine: e, client: client, prepared: map[string]*prepared{}, portals: map[string]*portal{},
		taken:      takenValues{last: map[catalog.OID]int64{}, moved: map[catalog.OID]bool{}},
		identity:   expr.Session{User: user, Database: cmp.Or(parameters["database"], user), ProcessID: processID, State: &sync.Map{}},
		tempSchema: fmt.Sprintf("pg_temp_%d", e.sessions.Add(1)),
	}
	given, err := startupSettings(parameters)
	s.initial = e.defaults.Fixed("session_authorization", user)
	for i := 0; i < len(given) && err == nil; i++ {
		s.initial, err = e.withSetting(s.initial, given[i][0], given[i][1])
	}
	if s.settings = (settingsState{s.initial, s.initial}); err == nil {
		s.activity = e.activity.Open(processID, user, s.identity.Database, client)
	}
	return s, err
}

// startupSettings returns the names and values in a start-up packet: first those of its options, such as "-c name=value".
func startupSettings(parameters map[string]string) (given [][2]string, err error) {
	const escapedSpace = "\x00"
	for _, word := range strings.Fields(strings.NewReplacer(`\\`, `\`, `\ `, escapedSpace).Replace(parameters["options"])) {
		if word == "-c" {
			continue
		}
		word = strings.TrimPrefix(strings.TrimPrefix(strings.ReplaceAll(word, escapedSpace, " "), "--"), "-c")
		name, value, ok := strings.Cut(word, "=")
		if !ok {
			return nil, pgerr.New(pgerr.SyntaxError, "invalid command-line argument for server process: %s", word)
		}
		given = append(given, [2]string{strings.ReplaceAll(name, "-", "_"), value})
	}
	for name, value := range parameters {
		if name != "user" && name != "database" && name != "options" {
			given = append(given, [2]string{name, value})
		}
	}
	return given, nil
}
