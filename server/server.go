// Package server assembles pgsparkd. [Main] is the whole of a command, with
// flags, signals and logs. [Start] and [Embed] run a server in another program.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/pgsparkd/pgsparkd/cluster"
	"github.com/pgsparkd/pgsparkd/extensions"
	"github.com/pgsparkd/pgsparkd/extensions/core"
	"github.com/pgsparkd/pgsparkd/server/internal/engine"
	"github.com/pgsparkd/pgsparkd/sql/parser"
	"github.com/pgsparkd/pgsparkd/storage/cache"
	"github.com/pgsparkd/pgsparkd/storage/datadir"
	"github.com/pgsparkd/pgsparkd/wire"
)

const (
	defaultListen                 = "127.0.0.1:5432"
	defaultMaxConnections         = 500
	defaultLoginTimeout           = time.Minute
	defaultStallTimeout           = 15 * time.Minute
	defaultIdleTransactionTimeout = time.Hour
	defaultSlowQuery              = 10 * time.Second
	mostMessageBytes              = 256 << 20
)

// Config describes a server. Its zero value is a silent one with no tables and only the core pack.
type Config struct {
	// Listen is HOST:PORT, by default 127.0.0.1:5432. Port 0 takes a free one.
	Listen string
	// Password replaces that of the role postgres. Unless it has one, all are trusted, and Listen must be loopback.
	Password string
	// TLSCert and TLSKey are PEM files. With them the server offers TLS, and with RequireTLS it takes nothing else.
	TLSCert, TLSKey string
	RequireTLS      bool
	// Paths are files, folders and NAME=PATH, as on the command line.
	Paths []string
	// AllowedPaths are what SQL may read and write by path, besides Paths.
	AllowedPaths []string
	// S3Endpoint is a URL, by default that of AWS_ENDPOINT_URL or Amazon.
	S3Endpoint string
	// S3InstanceCredentials lets the server ask its machine's metadata service for credentials.
	S3InstanceCredentials bool

	// Attach has NAME=URL for each PostgreSQL database and Iceberg REST catalog. They need not be up.
	Attach []string
	// Spark is the URL of a Spark Connect server, such as sc://host:15002. It need not be up.
	Spark string

	// DataDir keeps what is made with SQL. Without it, that lasts until the server stops.
	DataDir string

	// Packs are all that a session may switch on, besides core.
	Packs []extensions.Pack
	// PackDir is a folder of more packs, as programs, which may come and go while the server runs.
	PackDir string
	// DefaultPacks names those that are on in a new session, between commas. The first wins.
	DefaultPacks string
	// DefaultDialect is that of a new session, if it is not postgres.
	DefaultDialect string

	// MemoryLimit is in bytes, by default half of the machine or container.
	MemoryLimit int64
	// TempDir takes what does not fit in memory. By default it is the system's folder for temporary files.
	TempDir string
	// TempLimit is the most bytes of all temporary files. 0 is no limit.
	TempLimit int64
	// Threads is by default the number of cores.
	Threads int
	Log     zerolog.Logger

	// For each of these, 0 is the default of its flag, and a negative value is no limit.
	MaxConnections                                                int
	LoginTimeout, StallTimeout, IdleTransactionTimeout, SlowQuery time.Duration

	// defaultData is set for a command without --data. Its folder is one of those in dataHome.
	defaultData bool
	dataHome    string
	makeDataDir func() (datadir.Folder, error)
}

// limit returns 0 for none.
func limit[T int | time.Duration](given, usual T) T { return max(cmp.Or(given, usual), 0) }

// Server is a running server.
type Server struct {
	engine   *engine.Engine
	wire     *wire.Server
	listener net.Listener
	served   chan struct{}
	config   Config

	certificate atomic.Pointer[tls.Certificate]
	// embedded counts the sessions that were opened without a socket.
	embedded atomic.Uint32
}

// Start returns once the server takes connections.
func Start(config Config) (_ *Server, err error) {
	address, err := net.ResolveTCPAddr("tcp", cmp.Or(config.Listen, defaultListen))
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q: %w", config.Listen, err)
	}
	// The port comes first, since it says which data folder is this server's. No client is accepted until all is ready.
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = listener.Close()
		}
	}()
	if config.defaultData {
		config.useDefaultData(listener.Addr().(*net.TCPAddr).Port, address.Port == 0)
	}
	s := &Server{config: config, listener: listener, served: make(chan struct{})}
	protocol := wire.Config{
		RequireTLS: config.RequireTLS, MaxMessageBytes: int(min(mostMessageBytes, config.memoryLimit()/8)),
		MaxQueryBytes: parser.MaxQueryBytes,
		LoginTimeout:  limit(config.LoginTimeout, defaultLoginTimeout),
		StallTimeout:  limit(config.StallTimeout, defaultStallTimeout), Log: config.Log,
	}
	if config.TLSCert != "" || config.TLSKey != "" || config.RequireTLS {
		if err := s.ReloadTLS(); err != nil {
			return nil, err
		}
		protocol.Certificate = s.certificate.Load
	}
	if s.engine, err = newEngine(config); err != nil {
		return nil, err
	}
	if !address.IP.IsLoopback() && !s.engine.HasPassword() {
		err = fmt.Errorf("%s is not a loopback address, so it needs a password: set PGSPARKD_PASSWORD or --password-file",
			config.Listen)
		return nil, errors.Join(err, s.engine.Close())
	}
	protocol.Open, protocol.Credentials, protocol.CountError = s.engine.Open, s.engine.Credentials, s.engine.CountError
	s.wire = wire.NewServer(protocol)
	go func() {
		defer close(s.served)
		if err := s.wire.Serve(s.listener); err != nil {
			config.Log.Error().Err(err).Msg("no longer accepting connections")
		}
	}()
	return s, nil
}

func newEngine(config Config) (*engine.Engine, error) {
	if config.Threads < 0 || config.MemoryLimit < 0 {
		return nil, errors.New("the threads and the memory limit cannot be negative")
	}
	budget, err := config.newBudget()
	if err != nil {
		return nil, err
	}
	columns := cache.New(budget)
	files, err := config.newLibrary(columns)
	if err != nil {
		return nil, err
	}
	attached, err := config.attachedProviders(files)
	if err != nil {
		return nil, err
	}
	always, spark := core.Pack, (*cluster.Cluster)(nil)
	if config.Spark != "" {
		if spark, err = cluster.New(config.Spark); err != nil {
			return nil, err
		}
		always.Inject = func(x *extensions.Extensions) {
			core.Pack.Inject(x)
			spark.Inject(x)
		}
	}
	return engine.New(engine.Config{
		Packs:          append([]extensions.Pack{always}, config.Packs...),
		Spark:          spark,
		Providers:      attached,
		DefaultPacks:   config.DefaultPacks,
		PackDir:        config.PackDir,
		Threads:        cmp.Or(config.Threads, runtime.GOMAXPROCS(0)),
		Budget:         budget,
		Files:          files,
		DataDir:        config.DataDir,
		MakeDataDir:    config.makeDataDir,
		Cache:          columns,
		Log:            config.Log,
		DefaultDialect: config.DefaultDialect,

		Password:               config.Password,
		OffersTLS:              config.TLSCert != "",
		MaxConnections:         limit(config.MaxConnections, defaultMaxConnections),
		IdleTransactionTimeout: limit(config.IdleTransactionTimeout, defaultIdleTransactionTimeout),
		SlowQuery:              limit(config.SlowQuery, defaultSlowQuery),
	})
}

// Addr returns the address that the server listens on, or nil if it has no socket.
func (s *Server) Addr() net.Addr {
	if s.listener == nil {
		return nil
	}
	return s.listener.Addr()
}

// Drain takes no more clients, and lets running statements and open transactions finish.
// It returns when they have, or when ctx ends. [Server.Shutdown] must follow.
func (s *Server) Drain(ctx context.Context) {
	if s.wire != nil {
		s.wire.Drain(ctx)
	}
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
