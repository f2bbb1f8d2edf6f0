package gitserver

import (
	"bytes"
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/kballard/go-shellquote"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// SSHServer serves a repository to the holder of one key.
type SSHServer struct {
	URL string
	// PrivateKey is the client's, as PEM.
	PrivateKey string
	// KnownHosts has a line for each of the server's host keys.
	KnownHosts string
	// Close ends the server and its connections.
	Close func()
}

// ServeSSH runs git-upload-pack and git-receive-pack for clients on loopback. Like a real server it has several
// host keys: an Ed25519 and an ECDSA key, and then those given.
func (r *Repository) ServeSSH(ctx context.Context, moreHostKeys ...ssh.Signer) (*SSHServer, error) {
	_, clientKey, clientErr := ed25519.GenerateKey(rand.Reader)
	_, edKey, edErr := ed25519.GenerateKey(rand.Reader)
	ecKey, ecErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	block, pemErr := ssh.MarshalPrivateKey(clientKey, "")
	if err := errors.Join(clientErr, edErr, ecErr, pemErr); err != nil {
		return nil, err
	}
	var signers []ssh.Signer
	for _, key := range []crypto.Signer{clientKey, edKey, ecKey} {
		signer, err := ssh.NewSignerFromSigner(key)
		if err != nil {
			return nil, err
		}
		signers = append(signers, signer)
	}
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	server := &SSHServer{URL: "ssh://git@" + listener.Addr().String() + Path, PrivateKey: string(pem.EncodeToMemory(block)), Close: cancel}
	config := &ssh.ServerConfig{PublicKeyCallback: func(client ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if client.User() != "git" || !bytes.Equal(key.Marshal(), signers[0].PublicKey().Marshal()) {
			return nil, errors.New("unknown user or key")
		}
		return &ssh.Permissions{}, nil
	}}
	for _, hostKey := range append(signers[1:], moreHostKeys...) {
		config.AddHostKey(hostKey)
		server.KnownHosts += knownhosts.Line([]string{listener.Addr().String()}, hostKey.PublicKey()) + "\n"
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go r.serveConnection(ctx, conn, config)
		}
	}()
	return server, nil
}

func (r *Repository) serveConnection(ctx context.Context, conn net.Conn, config *ssh.ServerConfig) {
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offered := range channels {
		if channel, requests, err := offered.Accept(); err == nil {
			go r.serveSession(ctx, channel, requests)
		}
	}
}

func (r *Repository) serveSession(ctx context.Context, channel ssh.Channel, requests <-chan *ssh.Request) {
	defer func() { _ = channel.Close() }()
	for request := range requests {
		var payload struct{ Command string }
		isCommand := request.Type == "exec" && ssh.Unmarshal(request.Payload, &payload) == nil
		_ = request.Reply(isCommand, nil)
		if !isCommand {
			continue
		}
		var exit struct{ Status uint32 }
		if err := r.runService(ctx, channel, payload.Command); err != nil {
			_, _ = fmt.Fprintln(channel.Stderr(), err)
			exit.Status = 1
		}
		_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(exit))
		return
	}
}

func (r *Repository) runService(ctx context.Context, channel ssh.Channel, command string) error {
	words, err := shellquote.Split(command)
	if err != nil || len(words) != 2 || (words[0] != "git-upload-pack" && words[0] != "git-receive-pack") {
		return errors.New("this server runs only Git")
	}
	if words[1] != Path {
		return fmt.Errorf("there is no repository %s", words[1])
	}
	cmd := r.Command(ctx, strings.TrimPrefix(words[0], "git-"), r.Dir)
	cmd.Stdout, cmd.Stderr = channel, channel.Stderr()
	// With the channel as its Stdin, the command would wait for the client to close that.
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(stdin, channel)
		_ = stdin.Close()
	}()
	if words[0] == "git-upload-pack" {
		return cmd.Run()
	}
	r.receive(ctx, func() { err = cmd.Run() })
	return err
}
