package gitrepo

import (
	"maps"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
)

type commitSet = map[plumbing.Hash]*object.Commit

// walk collects a commit and its ancestors, up to those in stop. It is incomplete if it comes to one that was not fetched.
func (s *store) walk(from plumbing.Hash, stop commitSet) (passed, stoppedAt commitSet, complete bool) {
	passed, stoppedAt, complete = commitSet{}, commitSet{}, true
	for queue := []plumbing.Hash{from}; len(queue) > 0; queue = queue[1:] {
		hash := queue[0]
		switch commit := s.commit(hash); {
		case commit == nil:
			complete = false
		case stop[hash] != nil:
			stoppedAt[hash] = commit
		case passed[hash] == nil:
			passed[hash] = commit
			queue = append(queue, commit.ParentHashes...)
		}
	}
	return passed, stoppedAt, complete
}

func (s *store) ancestors(of plumbing.Hash) commitSet {
	all, _, _ := s.walk(of, nil)
	return all
}

// fork is where the two branches have parted.
type fork struct {
	// base is their merge base, or nil if they have none.
	base *object.Commit
	// since holds the commits of Branch that descend from base.
	since []*object.Commit
	// rebased means that Branch has a copy of a commit of the review branch.
	rebased bool
}

// findFork is false if more history has to be fetched to tell.
func (s *store) findFork(now tips) (fork, bool) {
	ofBranch, ofReview := s.ancestors(now.branch), s.ancestors(now.review)
	if ofBranch[now.review] != nil {
		return fork{base: ofBranch[now.review]}, true
	}
	if ofReview[now.branch] != nil {
		return fork{base: ofReview[now.branch]}, true
	}
	onlyBranch, shared, branchIsComplete := s.walk(now.branch, ofReview)
	onlyReview, _, reviewIsComplete := s.walk(now.review, ofBranch)
	if !branchIsComplete || !reviewIsComplete || len(shared) == 0 {
		return fork{}, branchIsComplete && reviewIsComplete
	}
	for candidate := range shared {
		older := s.ancestors(candidate)
		maps.DeleteFunc(shared, func(hash plumbing.Hash, _ *object.Commit) bool { return hash != candidate && older[hash] != nil })
	}
	base := slices.MaxFunc(slices.Collect(maps.Values(shared)), func(a, b *object.Commit) int {
		return a.Committer.When.Compare(b.Committer.When)
	})
	return fork{base, descendants(base, onlyBranch), hasCopy(onlyBranch, onlyReview)}, true
}

// hasCopy goes by what a rebase keeps of a commit.
func hasCopy(copies, originals commitSet) bool {
	for _, original := range originals {
		for _, commit := range copies {
			if commit.Message == original.Message && commit.Author.When.Equal(original.Author.When) {
				return true
			}
		}
	}
	return false
}

func descendants(of *object.Commit, among commitSet) []*object.Commit {
	children := map[plumbing.Hash][]*object.Commit{}
	for _, commit := range among {
		for _, parent := range commit.ParentHashes {
			children[parent] = append(children[parent], commit)
		}
	}
	found := []*object.Commit{of}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].Hash]...)
		delete(children, found[i].Hash)
	}
	return found[1:]
}
