package sparkconnect

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
)

// address is what a URL such as sc://host:443/;use_ssl=true;token=T says.
type address struct {
	hostPort, user, agent string
	useTLS                bool
	largestMessage        int
	// headers are names and values in turn.
	headers []string
}

var headerName = regexp.MustCompile(`^[a-z0-9_.-]+$`)

// parseAddress never quotes the URL, which may hold a secret.
func parseAddress(text string) (address, error) {
	base, parameters, _ := strings.Cut(strings.TrimSpace(text), ";")
	u, err := url.Parse(base)
	if err != nil || u.Scheme != "sc" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" ||
		strings.Trim(u.Path, "/") != "" {
		return address{}, errors.New("give sc://HOST:PORT, or sc://HOST:PORT/;use_ssl=true;token=TOKEN")
	}
	a := address{
		hostPort: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "15002")), user: "pgsparkd", agent: "pgsparkd",
		largestMessage: 256 << 20,
	}
	token := os.Getenv("SPARK_CONNECT_AUTHENTICATE_TOKEN")
	for parameter := range strings.FieldsFuncSeq(parameters, func(r rune) bool { return r == ';' }) {
		name, value, paired := strings.Cut(parameter, "=")
		if name = strings.ToLower(name); !paired || !headerName.MatchString(name) {
			return address{}, errors.New("each parameter must be NAME=VALUE")
		}
		value, err := url.PathUnescape(value)
		switch {
		case err != nil:
		case name == "token":
			token = value
		case name == "use_ssl":
			a.useTLS, err = strconv.ParseBool(value)
		case name == "user_id":
			a.user = value
		case name == "user_agent":
			a.agent = value
		case name == "grpc_max_message_size":
			a.largestMessage, err = strconv.Atoi(value)
		case name == "session_id":
			return address{}, errors.New("session_id is not supported: the server needs a session with its own settings")
		default:
			a.headers = append(a.headers, name, value)
		}
		if err != nil {
			return address{}, fmt.Errorf("the value of %s is not valid", name)
		}
	}
	if token != "" {
		isLoopback := u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
		a.headers, a.useTLS = append(a.headers, "authorization", "Bearer "+token), a.useTLS || !isLoopback
	}
	return a, nil
}
