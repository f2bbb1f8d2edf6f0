package gitrepo

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"time"
)

// The two programs of a Git server.
const (
	uploadPack  = "git-upload-pack"
	receivePack = "git-receive-pack"
)

// transport carries Git's protocol. go-git's own transports are not used, because they read ~/.ssh and keep
// their settings in globals, which two provider aliases would share.
type transport interface {
	open(ctx context.Context, service string) (session, error)
}

// session is one talk with a service: it lists its refs, and then answers at most one request.
type session interface {
	advertisement() io.Reader
	send(ctx context.Context, request []byte) (io.Reader, error)
	// close ends the talk. It returns the failure with whatever else the server has said of it.
	close(failure error) error
}

// transientError is a failure that may be gone on the next try.
type transientError struct{ error }

func (e transientError) Unwrap() error { return e.error }

func isTransient(err error) bool {
	_, ok := errors.AsType[transientError](err)
	return ok
}

const (
	maxTries = 5
	// maxSilence ends a connection that hangs. Git sends a keepalive every few seconds while it works.
	maxSilence = time.Minute
)

// retrying calls try until it ends in anything but a transient failure, a few times at most.
func retrying(ctx context.Context, try func() error) error {
	for tries := 1; ; tries++ {
		err := try()
		if !isTransient(err) || tries == maxTries || !backOff(ctx, tries) {
			return err
		}
	}
}

// backOff waits for a random time, so that workspaces that have collided do not collide again. It is false if ctx ends first.
func backOff(ctx context.Context, failures int) bool {
	limit := 100 * time.Millisecond << min(failures, 5)
	select {
	case <-time.After(limit/4 + rand.N(limit*3/4)): //nolint:gosec // Jitter is no secret.
		return true
	case <-ctx.Done():
		return false
	}
}

func dial(ctx context.Context, network, hostPort string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: 15 * time.Second}).DialContext(ctx, network, hostPort)
	if err != nil {
		return nil, err
	}
	return impatientConn{conn}, nil
}

// impatientConn fails after maxSilence with no traffic, however long the whole transfer takes.
type impatientConn struct{ net.Conn }

func (c impatientConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(maxSilence))
	return c.Conn.Read(p)
}

func (c impatientConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(maxSilence))
	return c.Conn.Write(p)
}
