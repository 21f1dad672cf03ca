package wire

import (
	"crypto/rand"

	"github.com/jackc/pgproto3/v2"
	"github.com/xdg-go/scram"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

const (
	onlyRole        = "postgres"
	scramMechanism  = "SCRAM-SHA-256"
	scramIterations = 4096
)

func newVerifier(password string) (*scram.Server, error) {
	client, err := scram.SHA256.NewClient("", password, "")
	if err != nil { // clients use a password that cannot be normalized as it is
		if client, err = scram.SHA256.NewClientUnprepped("", password, ""); err != nil {
			return nil, err
		}
	}
	credentials, err := client.GetStoredCredentialsWithError(scram.KeyFactors{Salt: rand.Text(), Iters: scramIterations})
	if err != nil {
		return nil, err
	}
	return scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) { return credentials, nil })
}

// authenticate takes an unknown role through the same exchange as a known one,
// so that a stranger cannot tell which roles exist.
func (c *conn) authenticate(role string) error {
	if c.server.verifier == nil {
		if role != onlyRole {
			return pgerr.New(pgerr.InvalidAuthorizationSpecification, `role "%s" does not exist`, role).
				WithHint("Connect as the user %s.", onlyRole)
		}
		return nil
	}
	conversation := c.server.verifier.NewConversation()

	var first pgproto3.SASLInitialResponse
	if err := c.challenge(&pgproto3.AuthenticationSASL{AuthMechanisms: []string{scramMechanism}}, &first); err != nil {
		return err
	}
	if first.AuthMechanism != scramMechanism {
		return pgerr.New(pgerr.ProtocolViolation, "client selected an invalid SASL authentication mechanism")
	}
	salt, err := conversation.Step(string(first.Data))
	if err != nil {
		return pgerr.New(pgerr.ProtocolViolation, "malformed SCRAM message")
	}

	var proof pgproto3.SASLResponse
	if err := c.challenge(&pgproto3.AuthenticationSASLContinue{Data: []byte(salt)}, &proof); err != nil {
		return err
	}
	signature, err := conversation.Step(string(proof.Data))
	if err != nil || !conversation.Valid() || role != onlyRole {
		return pgerr.New(pgerr.InvalidPassword, `password authentication failed for user "%s"`, role)
	}
	c.out.send(&pgproto3.AuthenticationSASLFinal{Data: []byte(signature)})
	return nil
}

func (c *conn) challenge(question pgproto3.BackendMessage, answer pgproto3.FrontendMessage) error {
	c.out.send(question)
	c.out.flush()
	kind, body, err := c.in.message(maxLoginMessageBytes)
	if err != nil {
		return err
	}
	if kind != 'p' {
		return pgerr.New(pgerr.ProtocolViolation, "expected SASL response, got message type %d", kind)
	}
	return decode(answer, body)
}
