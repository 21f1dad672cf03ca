package wire

import (
	"slices"
	"strings"

	"github.com/jackc/pgproto3/v2"
	"github.com/xdg-go/scram"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

const plainMechanism, boundMechanism = "SCRAM-SHA-256", "SCRAM-SHA-256-PLUS"

// authenticate takes an unknown role through the same exchange as a known one,
// so that a stranger cannot tell which roles exist.
func (c *conn) authenticate(role string) error {
	credentials, trusted := c.server.config.Credentials(role)
	if trusted {
		return nil
	}
	verifier, err := scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) { return credentials, nil })
	if err != nil {
		return err
	}
	conversation, offered := verifier.NewConversationWithChannelBinding(c.binding), []string{plainMechanism}
	if c.binding.IsSupported() {
		offered = []string{boundMechanism, plainMechanism}
	}

	var first pgproto3.SASLInitialResponse
	if err := c.challenge(&pgproto3.AuthenticationSASL{AuthMechanisms: offered}, &first); err != nil {
		return err
	}
	if !slices.Contains(offered, first.AuthMechanism) ||
		(first.AuthMechanism == boundMechanism) != strings.HasPrefix(string(first.Data), "p=") {
		return pgerr.New(pgerr.ProtocolViolation, "client selected an invalid SASL authentication mechanism")
	}
	salt, err := conversation.Step(string(first.Data))
	if salt == scram.ErrServerDoesSupportChannelBinding {
		return pgerr.New(pgerr.InvalidAuthorizationSpecification, "SCRAM channel binding negotiation error").
			WithDetail("The client supports channel binding, but was not told that the server does.")
	} else if err != nil {
		return pgerr.New(pgerr.ProtocolViolation, "malformed SCRAM message")
	}

	var proof pgproto3.SASLResponse
	if err := c.challenge(&pgproto3.AuthenticationSASLContinue{Data: []byte(salt)}, &proof); err != nil {
		return err
	}
	signature, err := conversation.Step(string(proof.Data))
	if signature == scram.ErrChannelBindingsDontMatch {
		return pgerr.New(pgerr.InvalidAuthorizationSpecification, "SCRAM channel binding check failed")
	} else if err != nil || !conversation.Valid() {
		return pgerr.New(pgerr.InvalidPassword, `password authentication failed for user "%s"`, role)
	}
	c.out.send(&pgproto3.AuthenticationSASLFinal{Data: []byte(signature)})
	return nil
}

func (c *conn) challenge(question pgproto3.BackendMessage, answer pgproto3.FrontendMessage) error {
	c.out.send(question)
	c.out.flush()
	kind, err := c.in.from.ReadByte()
	if err != nil {
		return err
	}
	body, err := c.in.packet()
	if err != nil {
		return err
	}
	if kind != 'p' {
		return pgerr.New(pgerr.ProtocolViolation, "expected SASL response, got message type %d", kind)
	}
	return decode(answer, body)
}
