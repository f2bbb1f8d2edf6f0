package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/redact"
)

// maxQuoted is how many bytes of a server's text an error repeats.
const maxQuoted = 4096

// quote makes a server's text fit for an error. A server may echo the credential that it was sent.
func (c Config) quote(text string) string {
	if c.Password != "" {
		text = kube.HideSecretsIn(text, []string{c.Password})
	}
	text = redact.Text(strings.TrimSpace(text))
	return strings.ToValidUTF8(text[:min(len(text), maxQuoted)], "")
}

// conversation is a session whose refs have been read.
type conversation struct {
	session
	refs  *packp.AdvRefs
	quote func(string) string
}

// talk opens a session with a service for the length of use.
func (r *Repository) talk(ctx context.Context, service string, use func(conversation) error) error {
	transport, err := r.transport()
	if err != nil {
		return err
	}
	s, err := transport.open(ctx, service)
	if err != nil {
		return err
	}
	c := conversation{s, packp.NewAdvRefs(), r.config.quote}
	if err := c.refs.Decode(s.advertisement()); err != nil && !errors.Is(err, packp.ErrEmptyAdvRefs) {
		if strings.Contains(err.Error(), "no space after hash") {
			return s.close(errors.New("the repository seems to name its objects with SHA-256, and only SHA-1 is supported"))
		}
		return s.close(c.unreadable(err))
	}
	return s.close(use(c))
}

// tip is zero if there is no such branch.
func (c conversation) tip(branch string) plumbing.Hash {
	return c.refs.References[plumbing.NewBranchReferenceName(branch).String()]
}

// agreeOn returns those of the capabilities that the server has.
func (c conversation) agreeOn(wanted ...capability.Capability) *capability.List {
	agreed := capability.NewList()
	for _, name := range wanted {
		if c.refs.Capabilities.Supports(name) {
			_ = agreed.Set(name)
		}
	}
	return agreed
}

func (c conversation) unreadable(err error) error {
	if refusal, ok := errors.AsType[*pktline.ErrorLine](err); ok {
		return fmt.Errorf("the server refused: %s", c.quote(refusal.Text))
	}
	return transientError{fmt.Errorf("the server's answer broke off: %s", c.quote(err.Error()))}
}

// reply is an answer, sorted by side band.
type reply struct {
	data bytes.Buffer
	// messages are what git prints after "remote:".
	messages strings.Builder
	// plain holds the lines that came on no band.
	plain bytes.Buffer
}

func (c conversation) exchange(ctx context.Context, request []byte) (*reply, error) {
	stream, err := c.send(ctx, request)
	if err != nil {
		return nil, err
	}
	answer, lines := &reply{}, pktline.NewScanner(stream)
	for lines.Scan() {
		line := lines.Bytes()
		switch {
		case len(line) == 0 && answer.data.Len() > 0:
			return answer, nil
		case len(line) == 0:
			answer.plain.Write(pktline.FlushPkt)
		case line[0] == byte(sideband.PackData):
			answer.data.Write(line[1:])
		case line[0] == byte(sideband.ProgressMessage):
			answer.messages.Write(line[1:])
		case line[0] == byte(sideband.ErrorMessage):
			return nil, transientError{fmt.Errorf("the server gave up: %s", c.quote(answer.messages.String()+string(line[1:])))}
		default:
			_ = pktline.NewEncoder(&answer.plain).Encode(line)
		}
	}
	if err := lines.Err(); err != nil && !errors.Is(err, io.EOF) {
		return nil, c.unreadable(err)
	}
	return answer, nil
}
