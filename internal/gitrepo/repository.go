// Package gitrepo reads one branch of a remote Git repository and commits to it. It runs no git program, reads
// no user's settings, keeps nothing on disk, and never forces a push.
package gitrepo

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/idp-bridge/terraform-provider-idp/internal/redact"
)

// editWindow is how long an edit waits for others to share its commit.
const editWindow = 200 * time.Millisecond

// Repository is safe for concurrent use.
type Repository struct {
	config    Config
	transport func() (transport, error)
	store     *store

	fetches     batcher[struct{}, plumbing.Hash]
	blobFetches batcher[[]plumbing.Hash, struct{}]
	edits       batcher[Edit, Result]
}

// New does not connect. If the configuration is wrong, each use says so.
func New(c Config) *Repository {
	r := &Repository{config: c, store: newStore(), transport: sync.OnceValues(c.newTransport)}
	r.fetches.serve, r.blobFetches.serve = r.fetchTogether, r.fetchBlobsTogether
	r.edits.serve, r.edits.window = r.commitTogether, editWindow
	return r
}

func (c Config) newTransport() (transport, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	at, _ := splitURL(c.URL)
	if at.scheme == schemeSSH {
		return newSSHTransport(c, at)
	}
	return newHTTPTransport(c, at)
}

// Branch returns the newest commit of Config.Branch, as the server has it after the call began. It writes nothing.
// Read the files before ctx ends.
func (r *Repository) Branch(ctx context.Context) (Tree, error) {
	tip, err := r.fetches.do(ctx, struct{}{})
	if err != nil {
		return nil, err
	}
	return r.tree(ctx, r.store.newDraft(), rootOf(r.store.commit(tip))), nil
}

func (r *Repository) fetchTogether(ctx context.Context, calls []*call[struct{}, plumbing.Hash]) {
	now, err := r.fetch(ctx, "", 1)
	finishAll(calls, now.branch, r.failedTo("read", err))
}

func (r *Repository) tree(ctx context.Context, d draft, root entry) Tree {
	return tree{d, root, func(blobs []plumbing.Hash) error { return r.fetchBlobs(ctx, blobs) }}
}

// Edit is a change to some files.
type Edit struct {
	// Subject is a verb, such as "Hand over". The commit's subject adds the number of files, and its body lists them.
	Subject string
	// Changes gives the new content by path, where nil removes a file. It is called several times, from another goroutine: first
	// with Branch, and last with the tree that the commit is built on, which may hold other edits and what awaits review.
	Changes func(Tree) (map[string][]byte, error)
}

// Result says where an edit is.
type Result struct {
	// Commit is "" if the edit was on that branch already.
	Commit string
	Branch string
	// AwaitsMerge is true if the edit is on the review branch and not yet on Config.Branch.
	AwaitsMerge bool
}

// Commit pushes an edit, in one commit with those that arrive at about the same time. If ctx ends first, the edit may
// still be pushed, but Changes is not called after Commit has returned.
//
// An edit that Config.Branch has already is also made on the review branch, so that no pending change undoes it.
func (r *Repository) Commit(ctx context.Context, edit Edit) (Result, error) {
	var calling sync.Mutex
	defer func() {
		calling.Lock()
		defer calling.Unlock()
	}()
	return r.edits.do(ctx, Edit{Subject: edit.Subject, Changes: func(t Tree) (map[string][]byte, error) {
		calling.Lock()
		defer calling.Unlock()
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		return edit.Changes(t)
	}})
}

func (r *Repository) failedTo(verb string, err error) error {
	if err == nil {
		return nil
	}
	if _, invalid := parseAddress(r.config.URL); invalid != nil {
		return invalid
	}
	return fmt.Errorf("cannot %s the Git repository %s: %w", verb, redact.URL(r.config.URL), err)
}
