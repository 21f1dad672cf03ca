// Package server assembles pgsparkd. [Main] is the whole of a command, with
// flags, signals and logs. [Start] and [Embed] run a server in another program.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"runtime"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/core"
	"github.com/pgsparkd/pgsparkd/internal/session"
	"github.com/pgsparkd/pgsparkd/internal/storage"
	"github.com/pgsparkd/pgsparkd/sql/plan"
	"github.com/pgsparkd/pgsparkd/wire"
)

const defaultListen = "127.0.0.1:5432"

// Config describes a server. Its zero value is a silent one with no tables and only the core pack.
type Config struct {
	// Listen is HOST:PORT, by default 127.0.0.1:5432. Port 0 takes a free one.
	Listen string
	// Password is that of the role postgres. Without one, Listen must be loopback.
	Password string
	// Paths are files, folders and NAME=PATH, as on the command line.
	Paths []string

	// DataDir keeps what is made with SQL. Without it, that lasts until the server stops.
	DataDir string

	// Packs are all that a session may switch on, besides core.
	Packs []extensions.Pack
	// DefaultPacks names those that are on in a new session, between commas. The first wins.
	DefaultPacks string

	// MemoryLimit is in bytes, by default half of the machine or container.
	MemoryLimit int64
	// TempDir takes what does not fit in memory. By default it is the system's folder for temporary files.
	TempDir string
	// TempLimit is the most bytes of all temporary files. 0 is no limit.
	TempLimit int64
	// Threads is by default the number of cores.
	Threads int
	Log     zerolog.Logger
}

// Server is a running server.
type Server struct {
	engine   *session.Engine
	wire     *wire.Server
	listener net.Listener
	served   chan struct{}
	log      zerolog.Logger
	// embedded counts the sessions that were opened without a socket.
	embedded atomic.Uint32
}

// Start returns once the server takes connections.
func Start(config Config) (*Server, error) {
	address, err := net.ResolveTCPAddr("tcp", cmp.Or(config.Listen, defaultListen))
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q: %w", config.Listen, err)
	}
	if !address.IP.IsLoopback() && config.Password == "" {
		return nil, fmt.Errorf("%s is not a loopback address, so it needs a password: set PGSPARKD_PASSWORD or --password-file", config.Listen)
	}
	engine, err := newEngine(config)
	if err != nil {
		return nil, err
	}
	s := &Server{engine: engine, log: config.Log, served: make(chan struct{})}
	if s.wire, err = wire.NewServer(wire.Config{Open: engine.Open, Password: config.Password, Log: config.Log}); err != nil {
		return nil, errors.Join(err, engine.Close())
	}
	if s.listener, err = net.ListenTCP("tcp", address); err != nil {
		return nil, errors.Join(err, engine.Close())
	}
	go func() {
		defer close(s.served)
		if err := s.wire.Serve(s.listener); err != nil {
			config.Log.Error().Err(err).Msg("no longer accepting connections")
		}
	}()
	return s, nil
}

func newEngine(config Config) (*session.Engine, error) {
	if config.Threads < 0 || config.MemoryLimit < 0 {
		return nil, errors.New("the threads and the memory limit cannot be negative")
	}
	budget, err := config.newBudget()
	if err != nil {
		return nil, err
	}
	cache := storage.NewCache(budget)
	tables, err := findTables(config, cache)
	if err != nil {
		return nil, err
	}
	return session.NewEngine(session.Config{
		Packs:        append([]extensions.Pack{core.Pack}, config.Packs...),
		DefaultPacks: config.DefaultPacks,
		Threads:      cmp.Or(config.Threads, runtime.GOMAXPROCS(0)),
		Budget:       budget,
		Tables:       tables,
		DataDir:      config.DataDir,
		Cache:        cache,
		Log:          config.Log,
	})
}

// findTables keeps a table that cannot be read now, since its files may be mended or still being written.
func findTables(config Config, cache *storage.Cache) (map[string]plan.Source, error) {
	var formats []extensions.TableSource
	for _, pack := range config.Packs {
		formats = append(formats, pack.Load().TableSources...)
	}
	found, err := storage.Find(config.Paths, func(reason error) { config.Log.Warn().Err(reason).Msg("not a table") }, formats...)
	if err != nil {
		return nil, err
	}
	tables := make(map[string]plan.Source, len(found))
	for _, t := range found {
		if tables[t.Name] = t.Source; t.Source == nil {
			tables[t.Name] = cache.Source(t.Location)
		}
		if _, err := tables[t.Name].Open(context.Background()); err != nil {
			config.Log.Warn().Str("table", t.Name).Err(err).Msg("queries of this table will fail")
		} else {
			config.Log.Info().Str("table", t.Name).Str("path", t.Location).Msg("serving")
		}
	}
	return tables, nil
}

// Addr returns the address that the server listens on, or nil if it has no socket.
func (s *Server) Addr() net.Addr {
	if s.listener == nil {
		return nil
	}
	return s.listener.Addr()
}

// Shutdown stops running statements, tells each client why, and waits for the
// sessions to close. If ctx ends first, it drops the connections that are left.
func (s *Server) Shutdown(ctx context.Context) error {
	if s.wire == nil {
		return s.engine.Close()
	}
	err := s.wire.Shutdown(ctx)
	<-s.served
	return errors.Join(err, s.engine.Close())
}
