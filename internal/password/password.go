// Package password turns passwords into the SCRAM verifiers that are stored in their place,
// and keeps them out of text that is shown.
package password

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"regexp"
	"strconv"

	"github.com/xdg-go/scram"
)

const iterations, saltBytes = 4096, 16

// Verifier is enough to check a password, and not enough to log in with.
type Verifier scram.StoredCredentials

// Hash salts a password.
func Hash(password string) (Verifier, error) {
	salt := make([]byte, saltBytes)
	_, _ = rand.Read(salt) // never fails
	return hash(password, scram.KeyFactors{Salt: string(salt), Iters: iterations})
}

func hash(password string, factors scram.KeyFactors) (Verifier, error) {
	client, err := scram.SHA256.NewClient("", password, "")
	if err != nil { // clients use a password that cannot be normalized as it is
		if client, err = scram.SHA256.NewClientUnprepped("", password, ""); err != nil {
			return Verifier{}, err
		}
	}
	credentials, err := client.GetStoredCredentialsWithError(factors)
	return Verifier(credentials), err
}

// Accepts reports whether the verifier was made of the password.
func (v Verifier) Accepts(password string) bool {
	again, err := hash(password, v.KeyFactors)
	return err == nil && hmac.Equal(again.StoredKey, v.StoredKey)
}

// Decoy returns a verifier that accepts nothing.
// To a stranger it looks like a real one, since a name always gets the same salt.
func Decoy(secret []byte, name string) Verifier {
	mac := hmac.New(sha256.New, secret)
	mac.Write([]byte(name))
	nothing := make([]byte, sha256.Size)
	return Verifier{
		KeyFactors: scram.KeyFactors{Salt: string(mac.Sum(nil)[:saltBytes]), Iters: iterations}, StoredKey: nothing,
		ServerKey: nothing,
	}
}

// String is PostgreSQL's form, in which clients such as psql send a new password.
func (v Verifier) String() string {
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", v.Iters, encode([]byte(v.Salt)), encode(v.StoredKey), encode(v.ServerKey))
}

var verifierForm = regexp.MustCompile(`^SCRAM-SHA-256\$([1-9]\d{0,8}):([^$]+)\$([^:]+):(.+)$`)

// Parse reads what String writes.
func Parse(text string) (v Verifier, ok bool) {
	match := verifierForm.FindStringSubmatch(text)
	if match == nil {
		return v, false
	}
	var parts [3][]byte
	for i := range parts {
		var err error
		if parts[i], err = base64.StdEncoding.DecodeString(match[2+i]); err != nil {
			return v, false
		}
	}
	v.Iters, _ = strconv.Atoi(match[1])
	v.Salt, v.StoredKey, v.ServerKey = string(parts[0]), parts[1], parts[2]
	return v, len(v.StoredKey) == sha256.Size && len(v.ServerKey) == sha256.Size
}

var beforePassword = regexp.MustCompile(`(?is)^.*?\b(role|user|group)\b.*?\bpassword\b`)

// Redact cuts SQL off where a role's password may start. It does not parse, so that it covers a mistyped statement too.
func Redact(sql string) string {
	if kept := beforePassword.FindString(sql); kept != "" {
		return kept + " ********"
	}
	return sql
}
