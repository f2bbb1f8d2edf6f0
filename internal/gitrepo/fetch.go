package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
)

// tips are the newest commits of the two branches. review is zero if that branch is absent or was not asked for.
type tips struct{ branch, review plumbing.Hash }

// fetch gets the last depth commits of Branch, and of reviewBranch unless that is empty.
func (r *Repository) fetch(ctx context.Context, reviewBranch string, depth int) (now tips, err error) {
	err = retrying(ctx, func() error {
		return r.talk(ctx, uploadPack, func(c conversation) error {
			now = tips{c.tip(r.config.Branch), c.tip(reviewBranch)}
			if now.branch.IsZero() {
				return r.noSuchBranch(c.refs)
			}
			wants := slices.DeleteFunc([]plumbing.Hash{now.branch, now.review}, func(tip plumbing.Hash) bool {
				return tip.IsZero() || (depth == 1 && r.store.commit(tip) != nil)
			})
			if len(wants) == 0 {
				return nil
			}
			return r.fetchCommits(ctx, c, wants, depth)
		})
	})
	return now, err
}

func (r *Repository) noSuchBranch(refs *packp.AdvRefs) error {
	if len(refs.References) == 0 {
		return fmt.Errorf("the repository is empty: push a first commit to the branch %q", r.config.Branch)
	}
	advice := "create it, or set branch to the one that Argo CD syncs"
	for _, link := range refs.Capabilities.Get(capability.SymRef) {
		if name, ok := strings.CutPrefix(link, "HEAD:refs/heads/"); ok {
			advice += fmt.Sprintf(" (the default branch is %q)", name)
		}
	}
	return fmt.Errorf("the repository has no branch %q: %s", r.config.Branch, advice)
}

func (r *Repository) fetchCommits(ctx context.Context, c conversation, wants []plumbing.Hash, depth int) error {
	// Without thin-pack, a shallow fetch repeats every tree that we have.
	request := newUploadRequest(c, wants, capability.Shallow, capability.ThinPack)
	var haves []plumbing.Hash
	if request.Capabilities.Supports(capability.Shallow) {
		request.Depth = packp.DepthCommits(depth)
		haves, request.Shallows = r.store.edges()
	}
	// Files are left out only if the server will hand them over later.
	if c.refs.Capabilities.Supports(capability.Filter) && c.refs.Capabilities.Supports(capability.AllowReachableSHA1InWant) {
		_ = request.Capabilities.Set(capability.Filter)
		request.Filter = packp.FilterBlobNone()
	}
	return r.download(ctx, c, request, haves)
}

// fetchBlobs gets the contents of those files that we do not have.
func (r *Repository) fetchBlobs(ctx context.Context, blobs []plumbing.Hash) error {
	_, err := r.blobFetches.do(ctx, blobs)
	return err
}

func (r *Repository) fetchBlobsTogether(ctx context.Context, calls []*call[[]plumbing.Hash, struct{}]) {
	var wants []plumbing.Hash
	for _, call := range calls {
		wants = append(wants, call.input...)
	}
	var err error
	if wants = slices.DeleteFunc(wants, func(blob plumbing.Hash) bool { return r.store.object(blob) != nil }); len(wants) > 0 {
		err = retrying(ctx, func() error {
			return r.talk(ctx, uploadPack, func(c conversation) error { return r.download(ctx, c, newUploadRequest(c, wants), nil) })
		})
	}
	finishAll(calls, struct{}{}, r.failedTo("read", err))
}

func newUploadRequest(c conversation, wants []plumbing.Hash, more ...capability.Capability) *packp.UploadRequest {
	request := packp.NewUploadRequest()
	request.Wants = wants
	// Azure DevOps serves no client that lacks multi_ack_detailed.
	request.Capabilities = c.agreeOn(append(more,
		capability.MultiACKDetailed, capability.Sideband64k, capability.OFSDelta, capability.NoProgress)...)
	return request
}

func (r *Repository) download(ctx context.Context, c conversation, request *packp.UploadRequest, haves []plumbing.Hash) error {
	if !request.Capabilities.Supports(capability.Sideband64k) {
		return errors.New("the server lacks Git's side-band-64k capability, which is needed")
	}
	var body bytes.Buffer
	if err := request.Encode(&body); err != nil {
		return err
	}
	lines := pktline.NewEncoder(&body)
	for _, have := range haves {
		_ = lines.Encodef("have %s\n", have)
	}
	_ = lines.EncodeString("done\n")
	answer, err := c.exchange(ctx, body.Bytes())
	if err != nil {
		// A branch that has moved since it was listed makes a server refuse the request.
		if strings.Contains(err.Error(), "not our ref") {
			return transientError{err}
		}
		return err
	}
	if err := r.store.addPack(answer.data.Bytes()); err != nil {
		return c.unreadable(err)
	}
	if i := slices.IndexFunc(request.Wants, func(want plumbing.Hash) bool { return r.store.object(want) == nil }); i >= 0 {
		return transientError{fmt.Errorf("the server did not send %s", request.Wants[i])}
	}
	return nil
}
