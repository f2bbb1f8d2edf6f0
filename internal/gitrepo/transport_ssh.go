package gitrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"golang.org/x/crypto/ssh"
)

type sshTransport struct {
	at     address
	user   string
	signer ssh.Signer
	keys   hostKeys
	quote  func(string) string
	// idle keeps one connection for the next session. Sessions never share one, so closing it is how a session is cancelled.
	idle chan *ssh.Client
}

func newSSHTransport(c Config, at address) (transport, error) {
	signer, keyErr := c.signer()
	keys, hostErr := hostKeysFor(at, c.KnownHosts)
	return &sshTransport{
		at: at, user: cmp.Or(c.Username, at.user, "git"), signer: signer, keys: keys, quote: c.quote, idle: make(chan *ssh.Client, 1),
	}, cmp.Or(keyErr, hostErr)
}

func (t *sshTransport) open(ctx context.Context, service string) (session, error) {
	select {
	case client := <-t.idle:
		// The server may have closed it since.
		if s, err := t.start(ctx, client, service); err == nil {
			return s, nil
		}
	default:
	}
	client, err := t.connect(ctx)
	if err != nil {
		return nil, err
	}
	return t.start(ctx, client, service)
}

func (t *sshTransport) connect(ctx context.Context) (*ssh.Client, error) {
	conn, err := dial(ctx, "tcp", t.at.hostPort())
	if err != nil {
		return nil, transientError{err}
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	untrusted := make(chan error, 1)
	secured, channels, requests, err := ssh.NewClientConn(conn, t.at.hostPort(), &ssh.ClientConfig{
		User: t.user, Auth: []ssh.AuthMethod{ssh.PublicKeys(t.signer)}, HostKeyAlgorithms: t.keys.algorithms(),
		HostKeyCallback: func(hostPort string, remote net.Addr, key ssh.PublicKey) error {
			err := t.keys.verify(hostPort, remote, key)
			if err != nil {
				untrusted <- err
			}
			return err
		},
	})
	switch {
	case err == nil:
		return ssh.NewClient(secured, channels, requests), nil
	case len(untrusted) > 0:
		return nil, <-untrusted
	case strings.Contains(err.Error(), "unable to authenticate"):
		return nil, fmt.Errorf("the server does not accept ssh_private_key (%s) for the user %q: add its public key to the repository, "+
			"with write access", ssh.FingerprintSHA256(t.signer.PublicKey()), t.user)
	}
	return nil, transientError{err}
}

func (t *sshTransport) start(ctx context.Context, client *ssh.Client, service string) (session, error) {
	s := &sshSession{sshTransport: t, client: client, stopWatching: context.AfterFunc(ctx, func() { _ = client.Close() })}
	// Servers that have no shell expect exactly Git's quoting, with single quotes always.
	if err := s.run(service + " '" + strings.NewReplacer("'", `'\''`, "!", `'\!'`).Replace(t.at.path) + "'"); err != nil {
		s.stopWatching()
		_ = client.Close()
		return nil, transientError{err}
	}
	return s, nil
}

type sshSession struct {
	*sshTransport
	client       *ssh.Client
	stopWatching func() bool
	command      *ssh.Session
	stdin        io.WriteCloser
	stdout       io.Reader
	stderr       strings.Builder
	sent         bool
}

func (s *sshSession) run(command string) (err error) {
	if s.command, err = s.client.NewSession(); err != nil {
		return err
	}
	s.command.Stderr = &s.stderr
	if s.stdin, err = s.command.StdinPipe(); err != nil {
		return err
	}
	if s.stdout, err = s.command.StdoutPipe(); err != nil {
		return err
	}
	return s.command.Start(command)
}

func (s *sshSession) advertisement() io.Reader { return s.stdout }

func (s *sshSession) send(_ context.Context, request []byte) (io.Reader, error) {
	s.sent = true
	// A server that stops reading has a reason, which is in its reply.
	_, _ = s.stdin.Write(request)
	_ = s.stdin.Close()
	return s.stdout, nil
}

func (s *sshSession) close(failure error) error {
	if !s.sent {
		_, _ = s.stdin.Write(pktline.FlushPkt)
		_ = s.stdin.Close()
	}
	_, _ = io.Copy(io.Discard, s.stdout)
	_, exited := errors.AsType[*ssh.ExitError](s.command.Wait())
	_ = s.command.Close()
	s.stopWatching()
	select {
	case s.idle <- s.client:
	default:
		_ = s.client.Close()
	}
	said := s.quote(s.stderr.String())
	switch {
	case !isTransient(failure) || said == "":
		return failure
	case exited && !s.sent:
		return fmt.Errorf("the server refused (%s): check repo_url, and that the key may read and push to the repository", said)
	}
	return fmt.Errorf("%w (%s)", failure, said)
}
