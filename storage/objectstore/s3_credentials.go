package objectstore

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// provider chooses the first source of credentials that is set up. If that one cannot be used it is an
// error, and never a request under another name or none, which may see other objects or fail obscurely.
func (c S3Config) provider() (credentials.Provider, error) {
	if c.Keys != nil {
		return givenKeys(c.Keys), nil
	}
	environment := &credentials.EnvAWS{}
	keys, _ := environment.Retrieve()
	switch {
	case keys.AccessKeyID != "" && keys.SecretAccessKey != "":
		return environment, nil
	case keys.AccessKeyID != "" || keys.SecretAccessKey != "":
		return nil, pgerr.New(pgerr.InvalidAuthorizationSpecification,
			"only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set")
	}
	named := os.Getenv("AWS_PROFILE")
	hasDefault, err := hasDefaultProfile()
	switch {
	case err != nil:
		return nil, err
	case named != "" || hasDefault:
		return &profile{credentials.FileAWSCredentials{Profile: cmp.Or(named, "default")}}, nil
	case c.InstanceCredentials:
		return &credentials.Chain{Providers: []credentials.Provider{&credentials.IAM{}}}, nil
	}
	return &credentials.Static{Value: credentials.Value{SignerType: credentials.SignatureAnonymous}}, nil
}

// identityKeys tell a profile that says who the user is from one that only has settings, such as a region.
var identityKeys = []string{
	"aws_access_key_id", "aws_secret_access_key", "credential_process", "role_arn", "sso_session", "sso_start_url",
	"login_session",
}

func hasDefaultProfile() (found bool, _ error) {
	home, _ := os.UserHomeDir()
	for variable, name := range map[string]string{"AWS_CONFIG_FILE": "config", "AWS_SHARED_CREDENTIALS_FILE": "credentials"} {
		if home == "" && os.Getenv(variable) == "" {
			continue
		}
		path := cmp.Or(os.Getenv(variable), filepath.Join(home, ".aws", name))
		file, err := ini.LooseLoad(path)
		if err != nil { // its text may quote a line with a secret
			return false, pgerr.New(pgerr.InvalidAuthorizationSpecification, "the AWS profiles in %q cannot be read", path)
		}
		for _, section := range []string{"default", "profile default"} {
			found = found || slices.ContainsFunc(identityKeys, file.Section(section).HasKey)
		}
	}
	return found, nil
}

// profile fails where the library's provider would give no credentials.
type profile struct{ credentials.FileAWSCredentials }

func (p *profile) Retrieve() (credentials.Value, error) { return p.RetrieveWithCredContext(nil) }

func (p *profile) RetrieveWithCredContext(cc *credentials.CredContext) (credentials.Value, error) {
	keys, err := p.FileAWSCredentials.RetrieveWithCredContext(cc)
	if err == nil && keys.AccessKeyID != "" && keys.SecretAccessKey != "" {
		return keys, nil
	}
	cause := "it has no keys, credential_process or SSO role, and role_arn is not supported"
	if err != nil {
		cause = err.Error()
	}
	return credentials.Value{}, pgerr.New(pgerr.InvalidAuthorizationSpecification, "the AWS profile %q cannot be used: %s",
		p.Profile, cause).
		WithHint("Mend the profile, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
}

// Keys are credentials for AWS.
type Keys struct{ ID, Secret, SessionToken string }

// Credentials returns what gives the server's own keys, for signing requests to another service than S3.
func (c S3Config) Credentials() (func() (Keys, error), error) {
	provider, err := c.provider()
	if err != nil {
		return nil, err
	}
	cached := credentials.New(provider)
	return func() (Keys, error) {
		value, err := cached.GetWithContext(nil)
		return Keys{value.AccessKeyID, value.SecretAccessKey, value.SessionToken}, err
	}, nil
}

type givenKeys func() (Keys, error)

func (givenKeys) IsExpired() bool { return true }

func (g givenKeys) Retrieve() (credentials.Value, error) { return g.RetrieveWithCredContext(nil) }

func (g givenKeys) RetrieveWithCredContext(*credentials.CredContext) (credentials.Value, error) {
	keys, err := g()
	return credentials.Value{
		AccessKeyID: keys.ID, SecretAccessKey: keys.Secret, SessionToken: keys.SessionToken,
		SignerType: credentials.SignatureV4,
	}, err
}
