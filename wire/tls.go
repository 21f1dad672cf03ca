package wire

import (
	"crypto"
	"crypto/tls"
	"crypto/x509"

	"github.com/xdg-go/scram"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

var errNeedsTLS = pgerr.New(pgerr.InvalidAuthorizationSpecification, "the server takes only encrypted connections").
	WithHint("Connect with sslmode=verify-full, or at least sslmode=require.")

// encrypt accepts a request for TLS.
func (c *conn) encrypt() error {
	if c.in.from.Buffered() > 0 { // anyone on the way could have added these bytes
		return pgerr.New(pgerr.ProtocolViolation, "received unencrypted data after SSL request")
	}
	c.out.buffer = append(c.out.buffer, 'S')
	c.out.flush()
	certificate := c.server.config.Certificate()
	// No tickets: a session that resumed would have seen an earlier certificate than the one that it is bound to.
	secure := tls.Server(&c.socket, &tls.Config{
		Certificates: []tls.Certificate{*certificate}, MinVersion: tls.VersionTLS12, SessionTicketsDisabled: true,
		DynamicRecordSizingDisabled: true,
	})
	c.in.from.Reset(secure)
	c.out.to, c.secure, c.binding = secure, secure, endpointBinding(certificate.Leaf)
	err := secure.Handshake()
	if err != nil {
		c.log.Warn().Err(err).Msg("the TLS handshake failed")
	}
	return err
}

// endpointBinding hashes a certificate as RFC 5929 says.
// One whose signature names no hash, as Ed25519 does not, has no binding.
func endpointBinding(certificate *x509.Certificate) scram.ChannelBinding {
	hash := crypto.SHA256
	switch certificate.SignatureAlgorithm {
	case x509.SHA384WithRSA, x509.SHA384WithRSAPSS, x509.ECDSAWithSHA384:
		hash = crypto.SHA384
	case x509.SHA512WithRSA, x509.SHA512WithRSAPSS, x509.ECDSAWithSHA512:
		hash = crypto.SHA512
	case x509.PureEd25519, x509.UnknownSignatureAlgorithm:
		return scram.ChannelBinding{}
	}
	digest := hash.New()
	digest.Write(certificate.Raw)
	return scram.ChannelBinding{Type: scram.ChannelBindingTLSServerEndpoint, Data: digest.Sum(nil)}
}

// Encryption implements backend.Connection.
func (c *conn) Encryption() (version, cipher string) {
	if c.secure == nil {
		return "", ""
	}
	state := c.secure.ConnectionState()
	return "TLSv" + tls.VersionName(state.Version)[len("TLS "):], tls.CipherSuiteName(state.CipherSuite)
}
