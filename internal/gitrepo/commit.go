package gitrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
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
	// inBranch are the calls that Branch satisfies already. They only withdraw from the review branch what would undo them.
	inBranch map[*editCall]bool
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
			c.finish(pushed, err)
			return
		}
	}
}

func (c *committer) target() string { return cmp.Or(c.config.ReviewBranch, c.config.Branch) }

// finish ends the calls that depend on the push.
func (c *committer) finish(pushed plumbing.Hash, err error) {
	if err != nil {
		if len(c.unanswered) > 0 && isTransient(err) {
			err = fmt.Errorf("%w. The commit may have arrived: run again, which does not repeat it", err)
		}
		finishAll(c.calls, Result{}, c.failedTo("commit to", err))
		return
	}
	for call := range c.inBranch {
		c.finishInBranch(call)
	}
	result := Result{Branch: c.target(), AwaitsMerge: c.config.ReviewBranch != ""}
	if !pushed.IsZero() {
		result.Commit = pushed.String()
	}
	finishAll(c.calls, result, nil)
}

func (c *committer) finishInBranch(call *editCall) { call.finish(Result{Branch: c.config.Branch}, nil) }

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
	if c.compareWithBranch(d, now); len(c.calls) == 0 {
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
	if on.replays {
		return none, c.replayError()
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
	// replays means that a rebase of the branch could undo changes to Branch, so nothing may be pushed.
	replays bool
}

// compareWithBranch finishes the calls that fail on Branch, and those that leave nothing to do.
func (c *committer) compareWithBranch(d draft, now tips) {
	c.inBranch = map[*editCall]bool{}
	for _, call := range c.calls {
		switch _, paths, err := c.apply(d, rootOf(c.store.commit(now.branch)), call); {
		case err != nil:
			call.finish(Result{}, err)
		case len(paths) == 0 && now.review.IsZero():
			c.finishInBranch(call)
		case len(paths) == 0:
			c.inBranch[call] = true
		}
	}
	c.dropFinished()
}

// applyEdits makes each edit on top of those before it.
func (c *committer) applyEdits(d draft, root entry) (entry, string) {
	pathsBySubject := map[string][]string{}
	for _, call := range c.calls {
		switch changed, paths, err := c.apply(d, root, call); {
		case len(paths) > 0:
			subject := cmp.Or(strings.Join(strings.Fields(call.input.Subject), " "), "Change")
			root, pathsBySubject[subject] = changed, append(pathsBySubject[subject], paths...)
		case c.inBranch[call] && !isTransient(err) && call.ctx.Err() == nil:
			// It may object to what someone proposes for its file, and that is for the reviewers to decide.
			c.finishInBranch(call)
		case err != nil:
			call.finish(Result{}, err)
		}
	}
	c.dropFinished()
	return root, commitMessage(pathsBySubject)
}

// dropFinished makes a new slice, because the batcher owns the first.
func (c *committer) dropFinished() {
	c.calls = slices.DeleteFunc(slices.Clone(c.calls), (*editCall).isOver)
}

// apply returns the root with a call's edit made, and the paths that differ. With an error there are no paths.
func (c *committer) apply(d draft, root entry, call *editCall) (entry, []string, error) {
	changes, err := call.input.Changes(c.tree(call.ctx, d, root))
	if err != nil {
		return root, nil, err
	}
	return d.change(root, changes)
}

// Placeholder is the name of a file that is there only because Git keeps no empty folder.
const Placeholder = ".gitkeep"

// IsPlaceholder takes a path.
func IsPlaceholder(file string) bool { return path.Base(file) == Placeholder }

func commitMessage(pathsBySubject map[string][]string) string {
	var subjects []string
	var body strings.Builder
	for _, subject := range slices.Sorted(maps.Keys(pathsBySubject)) {
		paths := slices.Compact(slices.Sorted(slices.Values(pathsBySubject[subject])))
		count, noun := len(slices.DeleteFunc(slices.Clone(paths), IsPlaceholder)), "files"
		if count == 1 {
			noun = "file"
		}
		subjects = append(subjects, fmt.Sprintf("%s %d %s", subject, count, noun))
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
