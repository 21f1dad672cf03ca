// Package sparkconnect is a thin client of Spark Connect. It runs SQL, streams
// the result as Arrow records, and interrupts what is no longer wanted.
//
// This package is not API: it may change in any release.
package sparkconnect

import (
	"context"
	"crypto/tls"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

const (
	service = "/spark.connect.SparkConnectService/"
	// patience bounds connecting, and each call that only tidies up.
	patience = 5 * time.Second
	// window bounds what Spark has sent and a query has not read. Spark can send the last 10 MB again.
	window = 4 << 20
)

// Client has one session on Spark, which it makes again if Spark loses it. It is safe for concurrent use.
type Client struct {
	// Heartbeat is how often Spark hears of a query whose rows nobody takes. By default it drops one after five minutes.
	Heartbeat time.Duration

	address
	conn     *grpc.ClientConn
	settings map[string]string
	tidying  sync.WaitGroup

	mutex     sync.Mutex
	sessionID string
	// configured is Spark's own ID of the last session that was given the settings.
	configured string
}

// New does not connect. Every query will run under the settings.
func New(url string, settings map[string]string) (*Client, error) {
	a, err := parseAddress(url)
	if err != nil {
		return nil, err
	}
	security := insecure.NewCredentials()
	if a.useTLS {
		security = credentials.NewTLS(&tls.Config{MinVersion: tls.VersionTLS12})
	}
	retries := backoff.DefaultConfig
	retries.MaxDelay = retries.BaseDelay
	conn, err := grpc.NewClient("passthrough:///"+a.hostPort, grpc.WithTransportCredentials(security),
		grpc.WithUserAgent(a.agent),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: retries, MinConnectTimeout: patience}),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 5 * time.Minute}), // gRPC's servers allow no more pings than that
		grpc.WithInitialWindowSize(window), grpc.WithInitialConnWindowSize(window),
		grpc.WithDefaultCallOptions(grpc.ForceCodec(rawCodec{}), grpc.MaxCallRecvMsgSize(a.largestMessage)))
	return &Client{Heartbeat: time.Minute, address: a, conn: conn, settings: settings, sessionID: uuid.NewString()}, err
}

// Close ends the session, once the queries have returned.
func (c *Client) Close() error {
	c.tidying.Wait()
	c.tidy("ReleaseSession", c.request(c.sessionID))
	return c.conn.Close()
}

// request returns the fields that every request starts with.
func (c *Client) request(sessionID string) message {
	return message{}.withText(1, sessionID).with(2, message{}.withText(1, c.user))
}

func (c *Client) withHeaders(ctx context.Context) context.Context {
	return metadata.AppendToOutgoingContext(ctx, c.headers...)
}

func (c *Client) call(ctx context.Context, method string, request message) (response message, err error) {
	err = c.conn.Invoke(c.withHeaders(ctx), service+method, request, &response)
	return response, err
}

// tidy makes a call whose failure Spark makes good by itself, after a time.
func (c *Client) tidy(method string, request message) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	_, _ = c.call(ctx, method, request)
}

// Ping returns an error unless Spark answers.
func (c *Client) Ping(ctx context.Context) error {
	_, _, err := c.configure(ctx)
	return c.explain(ctx, err)
}

// configure comes before each query, since a Spark that has restarted makes a blank session under the old ID.
// The second ID is Spark's own. A request that carries it fails if that has happened since.
func (c *Client) configure(ctx context.Context) (sessionID, theirID string, err error) {
	c.mutex.Lock()
	sessionID, configured := c.sessionID, c.configured
	c.mutex.Unlock()
	theirID, err = c.set(ctx, sessionID, nil)
	if strings.HasPrefix(errorInfo(err)["errorClass"], "INVALID_HANDLE.SESSION") { // it was idle for too long
		c.mutex.Lock()
		if c.sessionID == sessionID {
			c.sessionID = uuid.NewString()
		}
		sessionID = c.sessionID
		c.mutex.Unlock()
	} else if err != nil || theirID == configured && theirID != "" {
		return sessionID, theirID, err
	}
	if theirID, err = c.set(ctx, sessionID, c.settings); err == nil {
		c.mutex.Lock()
		c.configured = theirID
		c.mutex.Unlock()
	}
	return sessionID, theirID, err
}

func (c *Client) set(ctx context.Context, sessionID string, settings map[string]string) (theirID string, err error) {
	const operation, set, serverSideSessionID = 3, 1, 4
	var pairs message
	for key, value := range settings {
		pairs = pairs.with(1, pair(key, value))
	}
	response, err := c.call(ctx, "Config", c.request(sessionID).with(operation, nested(set, pairs)))
	return string(response.field(serverSideSessionID)), err
}

func errorInfo(err error) map[string]string {
	for _, detail := range status.Convert(err).Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok {
			return info.GetMetadata()
		}
	}
	return nil
}

var (
	sqlState = regexp.MustCompile(`^[0-9A-Z]{5}$`)
	// raised matches what raise_error('22003: text') makes, by which a query chooses its own SQLSTATE.
	raised = regexp.MustCompile(`^\[USER_RAISED_EXCEPTION\] ([0-9A-Z]{5}): (.*) SQLSTATE: P0001`)
)

// explain gives an error of gRPC a SQLSTATE.
func (c *Client) explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	s, state := status.Convert(err), errorInfo(err)["sqlState"]
	text, _, _ := strings.Cut(s.Message(), "\n") // the rest points into SQL that the user did not write
	switch chosen := raised.FindStringSubmatch(text); {
	case s.Code() == codes.DeadlineExceeded && ctx.Err() == nil: // Spark's copy of the deadline came first
		if _, limited := ctx.Deadline(); limited {
			select {
			case <-ctx.Done():
				return context.Cause(ctx)
			case <-time.After(time.Second):
			}
		}
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case chosen != nil:
		return pgerr.New(pgerr.Code(chosen[1]), "%s", chosen[2])
	case sqlState.MatchString(state) && !strings.HasPrefix(state, "08"):
		return pgerr.New(pgerr.Code(state), "Spark: %s", strings.TrimSuffix(text, " SQLSTATE: "+state))
	case s.Code() == codes.Unavailable:
		// Not class 08, which drivers take to mean that their own connection is lost.
		return pgerr.New(Unreachable, "no connection to Spark at %s", c.hostPort).WithDetail("%s", text)
	case s.Code() == codes.Unauthenticated || s.Code() == codes.PermissionDenied:
		return pgerr.New(Unreachable, "Spark at %s refuses the server's credentials", c.hostPort).WithDetail("%s", text)
	}
	return pgerr.New(failed, "Spark: %s", text)
}

// Unreachable and failed are PostgreSQL's codes for a foreign server.
const (
	Unreachable pgerr.Code = "HV00N"
	failed      pgerr.Code = "HV000"
)
