package gitrepo

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// maxHistory is how many commits back the fork of the two branches is looked for.
const maxHistory = 8192

// reviewFoundation brings the review branch up to date with Branch, so that merging it changes exactly what still awaits review.
//
// A squash or a rebase leaves Git no record that the branch was merged. Left as it is, its next merge would lose the removal
// of a file that it once added, or bring back a file that was since removed from Branch.
func (r *Repository) reviewFoundation(ctx context.Context, d draft, now tips) (foundation, error) {
	now, parted, err := r.fetchToFork(ctx, now)
	if err != nil {
		return foundation{}, err
	}
	branch, review := r.store.commit(now.branch), r.store.commit(now.review)
	switch {
	case review == nil || parted.base.Hash == now.review:
		return foundation{tip: now.review, parent: now.branch, root: rootOf(branch)}, nil
	case parted.base.Hash == now.branch:
		return foundation{tip: now.review, parent: now.review, root: rootOf(review)}, nil
	}
	m := &merger{draft: d}
	root, err := m.merge("", versions{rootOf(parted.base), rootOf(branch), rootOf(review), kube.MapSlice(parted.since, rootOf)})
	if err != nil {
		return foundation{}, err
	}
	message := fmt.Sprintf("Merge %s into %s\n", r.config.Branch, r.config.ReviewBranch)
	if len(m.overruled) > 0 {
		message += listOfPaths("Changed on both branches, and kept as in "+r.config.Branch, slices.Sorted(slices.Values(m.overruled)))
	}
	// The merge is a commit of its own, because a rebase drops merges and would drop an edit that was inside one.
	merged, err := r.addCommit(d, root, message, now.review, now.branch)
	return foundation{
		tip: now.review, parent: merged, root: root, repairs: len(m.overruled) > 0, replays: parted.rebased && root != rootOf(review),
	}, err
}

// replayError is for the one stale branch that only a forced push could repair.
func (r *Repository) replayError() error {
	return fmt.Errorf("the branch %q was merged with a rebase and then kept. Another rebase would apply its old commits again, over what "+
		"has changed in %q since: delete %[1]q and run again, and set the Git host to delete branches after a merge",
		r.config.ReviewBranch, r.config.Branch)
}

// fetchToFork fetches history until it holds the merge base. The branches may move meanwhile.
func (r *Repository) fetchToFork(ctx context.Context, now tips) (_ tips, _ fork, err error) {
	for depth := 8; !now.review.IsZero(); depth *= 4 {
		parted, certain := r.store.findFork(now)
		if parted.base != nil {
			return now, parted, nil
		}
		if certain || depth > maxHistory {
			return now, parted, fmt.Errorf("the branches %q and %q share no recent commit: delete %[1]q, or name another review_branch",
				r.config.ReviewBranch, r.config.Branch)
		}
		if now, err = r.fetch(ctx, r.config.ReviewBranch, depth); err != nil {
			break
		}
	}
	return now, fork{}, err
}

// versions are what one path holds at the merge base, on each branch, and in Branch's commits since the base.
type versions struct {
	base, branch, review entry
	since                []entry
}

// merger merges whole files, and never their lines.
type merger struct {
	draft
	// overruled lists the paths where the review branch's change gave way to Branch.
	overruled []string
}

func (m *merger) merge(at string, v versions) (entry, error) {
	switch {
	case v.review == v.base || v.review == v.branch:
		return v.branch, nil
	case v.base.isFolderOrNothing() && v.branch.isFolderOrNothing() && v.review.isFolderOrNothing():
		return m.mergeFolder(at, v)
	case v.branch == v.base && !slices.Contains(v.since, v.review):
		return v.review, nil
	}
	// Branch has changed the file too, or has had this very change and undone it.
	m.overruled = append(m.overruled, at)
	return v.branch, nil
}

func (m *merger) mergeFolder(at string, v versions) (_ entry, err error) {
	listed := map[entry]map[string]entry{}
	for _, folder := range append([]entry{v.base, v.branch, v.review}, v.since...) {
		if listed[folder] == nil {
			if listed[folder], err = m.list(folder); err != nil {
				return entry{}, err
			}
		}
	}
	base, branch, review := listed[v.base], listed[v.branch], listed[v.review]
	merged, names := maps.Clone(branch), maps.Clone(base)
	maps.Copy(names, review)
	for name := range names {
		if review[name] == base[name] {
			continue
		}
		since := kube.MapSlice(v.since, func(folder entry) entry { return listed[folder][name] })
		if merged[name], err = m.merge(path.Join(at, name), versions{base[name], branch[name], review[name], since}); err != nil {
			return entry{}, err
		}
	}
	return m.addFolder(merged)
}
