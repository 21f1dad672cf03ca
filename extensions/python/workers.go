package python

import (
	"context"
	_ "embed"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pgsparkd/pgsparkd/sql/pgerr"
)

//go:embed worker.py
var program string

const (
	longestIdle  = time.Minute
	largestFrame = 1 << 30
)

// pool lends each batch a process of its own, so that one which crashes or hangs costs one statement.
type pool struct {
	interpreter string

	mutex sync.Mutex
	idle  []*worker
}

type worker struct {
	process *exec.Cmd
	in      io.Writer
	out     io.Reader
	// exited is closed once the process has been waited for.
	exited chan struct{}
	expiry *time.Timer
}

func (p *pool) start() (*worker, error) {
	w := &worker{process: exec.Command(p.interpreter, "-u", "-c", program), exited: make(chan struct{})}
	w.process.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "PGSPARKD_") })
	w.process.Stderr = os.Stderr
	var inErr, outErr error
	w.in, inErr = w.process.StdinPipe()
	w.out, outErr = w.process.StdoutPipe()
	if err := errors.Join(inErr, outErr, w.process.Start()); err != nil {
		return nil, pgerr.New(pgerr.SystemError, "could not start Python: %v", err).WithHint("Name the interpreter with --python.")
	}
	go func() {
		_ = w.process.Wait() // which closes the pipes, and so ends a read
		close(w.exited)
	}()
	return w, nil
}

func (w *worker) kill() {
	_ = w.process.Process.Kill()
	<-w.exited
}

func (p *pool) take() (*worker, error) {
	for w := p.pop(); w != nil; w = p.pop() {
		select {
		case <-w.exited:
		default:
			return w, nil
		}
	}
	return p.start()
}

// pop returns the worker that was used last and has not expired, or nil.
func (p *pool) pop() *worker {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for len(p.idle) > 0 {
		w := p.idle[len(p.idle)-1]
		if p.idle = p.idle[:len(p.idle)-1]; w.expiry.Stop() {
			return w
		}
	}
	return nil
}

// use lends a worker to talk. One that is left in the middle of an exchange is ended.
func (p *pool) use(ctx context.Context, talk func(*worker) error) (err error) {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	w, err := p.take()
	if err != nil {
		return err
	}
	spare := context.AfterFunc(ctx, w.kill)
	if err = talk(w); !spare() {
		return context.Cause(ctx)
	} else if err != nil {
		w.kill()
		return err
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	w.expiry, p.idle = time.AfterFunc(longestIdle, w.kill), append(p.idle, w)
	return nil
}

// lost explains a pipe that broke.
func (w *worker) lost() error {
	select {
	case <-w.exited:
	case <-time.After(time.Second):
		w.kill()
	}
	return pgerr.New(pgerr.SystemError, "the Python process ended: %s", w.process.ProcessState).WithHint("What it printed is in the server's log.")
}

var errTooLarge = pgerr.New(pgerr.ProgramLimitExceeded, "a batch for a function in Python is larger than 1 GB")

func (w *worker) send(frame []byte) error {
	if len(frame) > largestFrame {
		return errTooLarge
	}
	for _, part := range [][]byte{binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame} {
		if _, err := w.in.Write(part); err != nil {
			return w.lost()
		}
	}
	return nil
}

func (w *worker) receive() ([]byte, error) {
	var length uint32
	if binary.Read(w.out, binary.BigEndian, &length) != nil {
		return nil, w.lost()
	}
	if length > largestFrame {
		return nil, errTooLarge
	}
	frame := make([]byte, length)
	if _, err := io.ReadFull(w.out, frame); err != nil {
		return nil, w.lost()
	}
	return frame, nil
}
