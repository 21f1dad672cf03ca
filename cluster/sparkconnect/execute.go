package sparkconnect

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/google/uuid"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

// execution is one run of a query. It is reattachable, since Spark waits for a slow reader of no other kind.
type execution struct {
	*Client
	sessionID, operationID, lastResponse string
	complete                             bool
	// outage is why the stream broke, until there is a response again.
	outage      error
	outageBegan time.Time
}

// Run gives each record of the result, in order, to a function that borrows it.
// If that fails, or ctx ends, Spark's job is interrupted.
func (c *Client) Run(ctx context.Context, q Query, each func(arrow.Record) error) error {
	sessionID, theirID, err := c.configure(ctx)
	if err != nil {
		return c.explain(ctx, err)
	}
	x := &execution{Client: c, sessionID: sessionID, operationID: uuid.NewString()}
	defer c.tidying.Go(x.release)

	const plan, options, operationID, observedSessionID = 3, 5, 6, 8
	reattachable := nested(1, message{}.withNumber(1, 1))
	method, request := "ExecutePlan", c.request(sessionID).with(plan, q.plan()).with(options, reattachable).
		withText(operationID, x.operationID).withText(observedSessionID, theirID)
	for { // Spark ends a stream every few minutes
		broken, err := x.read(ctx, method, request, each)
		if broken != nil {
			err = x.awaitReturn(ctx, broken)
		}
		if err != nil || x.complete {
			return err
		}
		method, request = reattach, x.reattachment()
	}
}

const reattach = "ReattachExecute"

func (x *execution) reattachment() message {
	const operationID, lastResponseID = 3, 5
	request := x.request(x.sessionID).withText(operationID, x.operationID)
	if x.lastResponse != "" {
		request = request.withText(lastResponseID, x.lastResponse)
	}
	return request
}

// awaitReturn takes an error of gRPC, and returns nil when it is time to reattach.
func (x *execution) awaitReturn(ctx context.Context, broken error) error {
	const longestOutage, pause = 20 * time.Second, 200 * time.Millisecond
	class := errorInfo(broken)["errorClass"]
	switch {
	case status.Code(broken) == codes.Unavailable || class == "INVALID_CURSOR.DISCONNECTED":
		if x.outage == nil {
			x.outage, x.outageBegan = broken, time.Now()
		}
		if time.Since(x.outageBegan) < longestOutage {
			select {
			case <-time.After(pause):
				return nil
			case <-ctx.Done():
			}
		}
	case x.outage != nil && strings.HasPrefix(class, "INVALID_HANDLE"): // it is another Spark that answers now
		broken = x.outage
	}
	return x.explain(ctx, broken)
}

func (x *execution) open(ctx context.Context, method string, request message) (grpc.ClientStream, error) {
	stream, err := x.conn.NewStream(x.withHeaders(ctx), &grpc.StreamDesc{ServerStreams: true}, service+method)
	if err != nil {
		return nil, err
	}
	if err := stream.SendMsg(request); err != nil && !errors.Is(err, io.EOF) { // for EOF, RecvMsg has the cause
		return nil, err
	}
	return stream, stream.CloseSend()
}

// read follows one stream. Broken is an error of that, and the other is one of the records.
func (x *execution) read(
	ctx context.Context, method string, request message, each func(arrow.Record) error,
) (broken, _ error) {
	const arrowBatch, data, responseID, resultComplete = 2, 2, 13, 14
	streaming, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := x.open(streaming, method, request)
	if err != nil {
		return err, nil
	}
	for !x.complete {
		var response message
		if err := stream.RecvMsg(&response); errors.Is(err, io.EOF) {
			x.outage = nil
			break
		} else if err != nil {
			return err, nil
		}
		x.lastResponse, x.complete = string(response.field(responseID)), response.field(resultComplete) != nil
		x.outage = nil
		if batch := response.field(arrowBatch); batch != nil {
			stop := x.keepAlive(ctx)
			err := eachRecord(batch.field(data), each)
			if isSuperseded := stop(); isSuperseded || err != nil {
				return nil, err
			}
		}
	}
	return nil, nil
}

// keepAlive is for while a batch is being taken, which under a cursor may last for ever. Spark drops a query that has
// no stream, and ends each after a time. So it is given new ones, which are not read. Stop reports whether it was.
func (x *execution) keepAlive(ctx context.Context) (stop func() bool) {
	ctx, cancel := context.WithCancel(ctx)
	request, ended := x.reattachment(), make(chan struct{})
	timer := time.AfterFunc(x.Heartbeat, func() {
		defer close(ended)
		for ctx.Err() == nil {
			beat, end := context.WithTimeout(ctx, x.Heartbeat)
			_, _ = x.open(beat, reattach, request)
			<-beat.Done()
			end()
		}
	})
	return func() bool {
		if cancel(); timer.Stop() {
			return false
		}
		<-ended
		return true
	}
}

func eachRecord(stream []byte, each func(arrow.Record) error) error {
	reader, err := ipc.NewReader(bytes.NewReader(stream))
	if err == nil {
		defer reader.Release()
		for reader.Next() {
			if err := each(reader.Record()); err != nil {
				return err
			}
		}
		err = reader.Err()
	}
	if err != nil {
		return pgerr.New(failed, "Spark sent a batch that cannot be read: %s", err)
	}
	return nil
}

func (x *execution) release() {
	if !x.complete {
		const interruptType, byOperationID, operationID = 4, 3, 6
		x.tidy("Interrupt",
			x.request(x.sessionID).withNumber(interruptType, byOperationID).withText(operationID, x.operationID))
	}
	const operationID, releaseAll = 3, 5
	x.tidy("ReleaseExecute", x.request(x.sessionID).withText(operationID, x.operationID).with(releaseAll, nil))
}

// Texts returns the whole of a small result.
func (c *Client) Texts(ctx context.Context, q Query) (rows [][]string, err error) {
	err = c.Run(ctx, q, func(record arrow.Record) error {
		for i := range int(record.NumRows()) {
			var row []string
			for _, column := range record.Columns() {
				row = append(row, strings.Clone(column.ValueStr(i)))
			}
			rows = append(rows, row)
		}
		return nil
	})
	return rows, err
}
