package server

import (
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"net/netip"
	"time"

	"github.com/VictoriaMetrics/metrics"
)

// monitor serves the health check, the metrics and the profiles, until it is closed.
func (s *Server) monitor(address string) (*http.Server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--http: %s", err.Error()) // not wrapped, since the advice for a taken port is about --listen
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if !s.wire.IsAccepting() {
			http.Error(w, "shutting down", http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok")
	})
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		s.engine.WriteMetrics(w)
		metrics.WriteProcessMetrics(w)
		metrics.WriteFDMetrics(w)
	})
	mux.HandleFunc("/debug/pprof/", loopbackOnly(pprof.Index))
	mux.HandleFunc("/debug/pprof/profile", loopbackOnly(pprof.Profile))
	mux.HandleFunc("/debug/pprof/trace", loopbackOnly(pprof.Trace))
	served := &http.Server{Addr: listener.Addr().String(), Handler: mux, ReadTimeout: time.Minute}
	go func() { _ = served.Serve(listener) }()
	return served, nil
}

// loopbackOnly keeps profiles, which show what sessions are doing and cost time to take,
// from those who only scrape the metrics.
func loopbackOnly(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		client, err := netip.ParseAddrPort(r.RemoteAddr)
		if err != nil || !client.Addr().IsLoopback() {
			http.Error(w, "profiles are served only to loopback addresses", http.StatusForbidden)
			return
		}
		handler(w, r)
	}
}
