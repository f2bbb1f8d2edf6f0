package gitrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

const (
	// maxRaces is high because each race that we lose is one that another workspace has won, and so has left.
	maxRaces = 50
	// lostPushDepth is how far back we look for a push whose reply was lost. If it is further back, its edits change nothing again.
	lostPushDepth = 32
)

type editCall = call[Edit, Result]

// committer takes one batch of edits to the server.
type committer struct {
	*Repository
	calls []*editCall
	// unanswered are the commits whose push got no reply.
	unanswered []plumbing.Hash
}

func (r *Repository) commitTogether(ctx context.Context, calls []*editCall) {
	c := &committer{Repository: r, calls: calls}
	for races, failures := 0, 0; ; {
		pushed, err := c.attempt(ctx)
		again := false
		if errors.Is(err, errBranchMoved) {
			races++
			again = races < maxRaces && backOff(ctx, races/2)
		} else if _, ok := errors.AsType[unsettledPushError](err); ok {
			failures++
			again = failures < maxTries && backOff(ctx, failures)
		}
		if !again {
			finishAll(calls, c.result(pushed, err), r.failedTo("commit to", err))
			return
		}
	}
}

func (c *committer) target() string { return cmp.Or(c.config.ReviewBranch, c.config.Branch) }

func (c *committer) result(pushed plumbing.Hash, err error) Result {
	if err != nil {
		return Result{}
	}
	result := Result{Branch: c.target(), AwaitsMerge: c.config.ReviewBranch != ""}
	if !pushed.IsZero() {
		result.Commit = pushed.String()
	}
	return result
}

// attempt builds a commit on what the server has now, and pushes it. It finishes the calls that fail or need no commit.
// The hash is zero if nothing had to be pushed.
func (c *committer) attempt(ctx context.Context) (none plumbing.Hash, err error) {
	depth := 1
	if len(c.unanswered) > 0 {
		depth = lostPushDepth
	}
	now, err := c.fetch(ctx, c.config.ReviewBranch, depth)
	if err != nil {
		return none, err
	}
	for _, commit := range c.unanswered {
		if c.store.commit(commit) != nil {
			return commit, nil
		}
	}
	d := c.store.newDraft()
	if c.finishNeedless(d, rootOf(c.store.commit(now.branch))); len(c.calls) == 0 {
		return none, nil
	}
	on := foundation{tip: now.branch, parent: now.branch, root: rootOf(c.store.commit(now.branch))}
	if c.config.ReviewBranch != "" {
		if on, err = c.reviewFoundation(ctx, d, now); err != nil {
			return none, err
		}
	}
	commit := on.parent
	if root, message := c.applyEdits(d, on.root); root != on.root {
		if commit, err = c.addCommit(d, root, message, on.parent); err != nil {
			return none, err
		}
	} else if !on.repairs || len(c.calls) == 0 {
		return none, nil
	}
	err = c.push(ctx, d, c.target(), on.tip, commit)
	if _, ok := errors.AsType[unsettledPushError](err); ok {
		c.unanswered = append(c.unanswered, commit)
	}
	return commit, err
}

// foundation is what a commit is built on.
type foundation struct {
	// tip is where the branch is on the server, or zero. parent is tip or a descendant of it, so no push is forced.
	tip, parent plumbing.Hash
	root        entry
	// repairs means that parent has to be pushed even with no edit on top.
	repairs bool
}

// finishNeedless keeps the calls that would change Branch. The others do not depend on the push.
func (c *committer) finishNeedless(d draft, branch entry) {
	c.calls = slices.DeleteFunc(slices.Clone(c.calls), func(call *editCall) bool {
		if _, paths := c.apply(d, branch, call); len(paths) == 0 && call.ctx.Err() == nil {
			call.finish(Result{Branch: c.config.Branch}, nil)
		}
		return call.isOver()
	})
}

// applyEdits makes each edit on top of those before it.
func (c *committer) applyEdits(d draft, root entry) (entry, string) {
	pathsBySubject := map[string][]string{}
	for _, call := range c.calls {
		var paths []string
		if root, paths = c.apply(d, root, call); len(paths) > 0 {
			subject := cmp.Or(strings.Join(strings.Fields(call.input.Subject), " "), "Change")
			pathsBySubject[subject] = append(pathsBySubject[subject], paths...)
		}
	}
	c.calls = slices.DeleteFunc(c.calls, (*editCall).isOver)
	return root, commitMessage(pathsBySubject)
}

// apply finishes a call that fails, and then leaves the root as it was.
func (c *committer) apply(d draft, root entry, call *editCall) (entry, []string) {
	changes, err := call.input.Changes(c.tree(call.ctx, d, root))
	changed, paths := root, []string(nil)
	if err == nil {
		changed, paths, err = d.change(root, changes)
	}
	if err != nil {
		call.finish(Result{}, err)
		return root, nil
	}
	return changed, paths
}

func commitMessage(pathsBySubject map[string][]string) string {
	var subjects []string
	var body strings.Builder
	for _, subject := range slices.Sorted(maps.Keys(pathsBySubject)) {
		paths := slices.Compact(slices.Sorted(slices.Values(pathsBySubject[subject])))
		noun := "files"
		if len(paths) == 1 {
			noun = "file"
		}
		subjects = append(subjects, fmt.Sprintf("%s %d %s", subject, len(paths), noun))
		body.WriteString(listOfPaths(subject, paths))
	}
	return strings.Join(subjects, "; ") + "\n" + body.String()
}

func listOfPaths(heading string, paths []string) string {
	return "\n" + heading + ":\n- " + strings.Join(paths, "\n- ") + "\n"
}

func (r *Repository) addCommit(d draft, root entry, message string, parents ...plumbing.Hash) (_ plumbing.Hash, err error) {
	if root == (entry{}) {
		if root.hash, err = d.add(&object.Tree{}); err != nil {
			return plumbing.ZeroHash, err
		}
	}
	author := object.Signature{
		Name: cmp.Or(r.config.AuthorName, DefaultAuthorName), Email: cmp.Or(r.config.AuthorEmail, DefaultAuthorEmail), When: time.Now(),
	}
	return d.add(&object.Commit{Author: author, Committer: author, Message: message, TreeHash: root.hash, ParentHashes: parents})
}
