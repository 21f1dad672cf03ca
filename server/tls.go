package server

import (
	"crypto/tls"
	"errors"
	"fmt"
)

// ReloadTLS reads the certificate and its key again, for new connections. If that fails, the old ones stay in use.
func (s *Server) ReloadTLS() error {
	if s.config.TLSCert == "" || s.config.TLSKey == "" {
		return errors.New("TLS needs both --tls-cert and --tls-key")
	}
	certificate, err := tls.LoadX509KeyPair(s.config.TLSCert, s.config.TLSKey)
	if err != nil {
		return fmt.Errorf("cannot use the certificate %s with the key %s: %w", s.config.TLSCert, s.config.TLSKey, err)
	}
	s.certificate.Store(&certificate)
	return nil
}
