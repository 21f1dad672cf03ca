package server

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/rs/zerolog"

	"github.com/pgsparkd/pgsparkd/extensions"
)

// shutdownGrace is how long sessions get to close before their connections are dropped.
const shutdownGrace = 5 * time.Second

// Main runs the command pgsparkd with these packs, until it is interrupted or terminated.
func Main(packs ...extensions.Pack) {
	o, err := parseOptions(os.Args[1:], packs)
	if errors.Is(err, flag.ErrHelp) {
		fmt.Print(help(packs))
		return
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "pgsparkd: %v\nTry pgsparkd --help.\n", err)
		os.Exit(2)
	}
	console := zerolog.ConsoleWriter{Out: os.Stderr, TimeFormat: time.DateTime, NoColor: !isatty.IsTerminal(os.Stderr.Fd())}
	o.Log = zerolog.New(console).Level(o.logLevel).With().Timestamp().Logger()
	if err := serve(o); err != nil {
		fmt.Fprintf(os.Stderr, "pgsparkd: %v\n", err)
		os.Exit(1)
	}
}

func serve(o options) error {
	o.MemoryLimit = o.memoryLimit()
	defer tuneCollector(o.MemoryLimit)()
	running, stopWatching := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stopWatching()

	s, err := Start(o.Config)
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("%w: choose another port with --listen HOST:PORT", err)
	} else if err != nil {
		return err
	}
	if o.DataDir == "" {
		o.Log.Warn().Msg("without --data, what is made with SQL lasts until exit")
	}
	o.Log.Info().Stringer("listen", s.Addr()).Msg("ready: " + psqlCommand(s.Addr().(*net.TCPAddr)))

	<-running.Done()
	stopWatching() // a second signal ends the process at once
	o.Log.Info().Msg("shutting down")
	grace, cancel := context.WithTimeout(context.Background(), shutdownGrace)
	defer cancel()
	if s.Shutdown(grace) != nil {
		o.Log.Warn().Msg("dropped the connections that did not close in time")
	}
	return nil
}

func psqlCommand(address *net.TCPAddr) string {
	host := address.IP.String()
	if address.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	return fmt.Sprintf("psql -h %s -p %d -U postgres", host, address.Port)
}
