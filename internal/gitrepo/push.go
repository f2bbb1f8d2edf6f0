package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
)

var errBranchMoved = errors.New("others keep pushing to the branch first: run again")

// unsettledPushError is a push that is worth trying again, and that may have gone through.
type unsettledPushError struct{ error }

func (e unsettledPushError) Unwrap() error { return e.error }

// rejectedError is a push that the server has refused.
type rejectedError struct{ branch, reason, advice string }

func (e rejectedError) Error() string {
	return fmt.Sprintf("the server rejected the push to %q: %s\n\n%s", e.branch, e.reason, e.advice)
}

// contention matches the reasons that Git gives while another push holds the branch.
var contention = regexp.MustCompile(`cannot lock ref|failed to lock|failed to update ref`)

// push moves a branch from tip to commit. The server refuses if the branch is no longer at tip.
func (r *Repository) push(ctx context.Context, d draft, branch string, tip, commit plumbing.Hash) error {
	pack, err := d.pack(commit)
	if err != nil {
		return err
	}
	err = r.talk(ctx, receivePack, func(c conversation) error {
		if c.tip(branch) != tip {
			return errBranchMoved
		}
		return r.upload(ctx, c, &packp.Command{Name: plumbing.NewBranchReferenceName(branch), Old: tip, New: commit}, pack)
	})
	rejected, isRejected := errors.AsType[rejectedError](err)
	switch {
	case err == nil:
		return r.store.addPack(pack)
	case isRejected && r.hasMoved(ctx, branch, tip):
		// Each host has its own words for a lost race, so the branch is asked and not the words.
		return errBranchMoved
	case isTransient(err), isRejected && contention.MatchString(rejected.reason):
		return unsettledPushError{err}
	}
	return err
}

func (r *Repository) hasMoved(ctx context.Context, branch string, tip plumbing.Hash) (moved bool) {
	_ = retrying(ctx, func() error {
		return r.talk(ctx, uploadPack, func(c conversation) error {
			moved = c.tip(branch) != tip
			return nil
		})
	})
	return moved
}

func (r *Repository) upload(ctx context.Context, c conversation, command *packp.Command, pack []byte) error {
	request := packp.NewReferenceUpdateRequest()
	request.Commands = []*packp.Command{command}
	request.Capabilities = c.agreeOn(capability.ReportStatus, capability.Sideband64k, capability.Quiet)
	if !request.Capabilities.Supports(capability.ReportStatus) {
		return errors.New("the server lacks Git's report-status capability, so it would not say whether a push has worked")
	}
	var body bytes.Buffer
	if err := request.Encode(&body); err != nil {
		return err
	}
	answer, err := c.exchange(ctx, append(body.Bytes(), pack...))
	if err != nil {
		return err
	}
	status, report := packp.NewReportStatus(), &answer.data
	if !request.Capabilities.Supports(capability.Sideband64k) {
		report = &answer.plain
	}
	if err := status.Decode(report); err != nil {
		return c.unreadable(err)
	}
	switch {
	case status.UnpackStatus != "ok":
		return transientError{fmt.Errorf("the server could not store the commit: %s", c.reason(status.UnpackStatus, answer))}
	case len(status.CommandStatuses) != 1:
		return c.unreadable(errors.New("it says nothing of the branch"))
	case status.Error() == nil:
		return nil
	}
	advice := "If the branch is protected, set review_branch: the commit then goes there, for you to merge."
	if r.config.ReviewBranch != "" {
		advice = "Let this credential push to that branch, or name another review_branch."
	}
	return rejectedError{strings.TrimPrefix(command.Name.String(), "refs/heads/"), c.reason(status.CommandStatuses[0].Status, answer), advice}
}

// reason is a status with the server's messages, as git prints them.
func (c conversation) reason(status string, answer *reply) string {
	for line := range strings.FieldsFuncSeq(answer.messages.String(), func(r rune) bool { return r == '\n' || r == '\r' }) {
		status += "\nremote: " + strings.TrimSpace(line)
	}
	return c.quote(status)
}
