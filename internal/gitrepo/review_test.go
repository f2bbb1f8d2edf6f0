package gitrepo

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/gitserver"
)

// newReviewFixture has a protected main, and a server that would accept a forced push.
func newReviewFixture(t *testing.T) *fixture {
	t.Parallel()
	f := newFixture(t, files{"README": "hello"})
	f.config.ReviewBranch = "review"
	f.allowForcedPushes()
	ok(t, f.server.Protect("main", "use a pull request"))
	return f
}

// propose commits as a new run does, and checks that the review branch has lost no commit.
func (f *fixture) propose(changes files) {
	f.Helper()
	before := f.git("for-each-ref", "--format=%(objectname)", "refs/heads/review")
	result := f.push(f.client(), changes)
	equal(f, result, Result{Commit: f.git("rev-parse", "review"), Branch: "review", AwaitsMerge: true})
	if before != "" {
		f.git("merge-base", "--is-ancestor", before, "review")
	}
}

func forEachWayToMerge(t *testing.T, test func(f *fixture, merge func())) {
	t.Parallel()
	for _, style := range []gitserver.MergeStyle{gitserver.MergeCommit, gitserver.Squash, gitserver.Rebase} {
		for _, afterwards := range []string{"kept", "deleted"} {
			t.Run(string(style)+", branch "+afterwards, func(t *testing.T) {
				f := newReviewFixture(t)
				test(f, func() {
					t.Helper()
					ok(t, f.server.Merge(t.Context(), "review", style))
					// A kept branch cannot be rebased again once main has changed. TestARebasedBranchThatWouldReplayIsRefused shows that.
					if afterwards == "deleted" || (style == gitserver.Rebase && f.git("diff", "review", "main") != "") {
						ok(t, f.server.DeleteBranch(t.Context(), "review"))
					}
				})
			})
		}
	}
}

func TestThereAndBackThroughReview(t *testing.T) {
	forEachWayToMerge(t, func(f *fixture, merge func()) {
		handOver, takeBack := files{"c/a.yaml": "a"}, files{"c/a.yaml": ""}
		f.commit(files{"other": "theirs"})
		f.propose(handOver)
		f.commit(nil)
		tip := f.git("rev-parse", "review")
		equal(f, f.push(f.client(), handOver), Result{Branch: "review", AwaitsMerge: true})
		equal(f, f.git("rev-parse", "review"), tip)
		equal(f, f.read(f.client(), "c"), files{})

		merge()
		equal(f, f.push(f.client(), handOver), Result{Branch: "main"})
		f.wantFiles("main", files{"README": "hello", "other": "theirs", "c/a.yaml": "a"})

		f.propose(takeBack)
		merge()
		equal(f, f.push(f.client(), takeBack), Result{Branch: "main"})
		f.wantFiles("main", files{"README": "hello", "other": "theirs"})

		f.propose(handOver)
		merge()
		f.wantFiles("main", files{"README": "hello", "other": "theirs", "c/a.yaml": "a"})
	})
}

func TestAStaleReviewBranchUndoesNothing(t *testing.T) {
	forEachWayToMerge(t, func(f *fixture, merge func()) {
		f.propose(files{"c/edited.yaml": "ours", "c/removed.yaml": "ours"})
		f.commit(files{"other": "theirs"})
		merge()
		f.commit(files{"c/edited.yaml": "theirs", "c/removed.yaml": ""})
		f.propose(files{"c/new.yaml": "new"})
		merge()
		f.wantFiles("main", files{"README": "hello", "other": "theirs", "c/edited.yaml": "theirs", "c/new.yaml": "new"})
	})
}

func TestARebasedBranchThatWouldReplayIsRefused(t *testing.T) {
	f := newReviewFixture(t)
	f.propose(files{"c/removed.yaml": "ours"})
	f.commit(nil)
	ok(t, f.server.Merge(t.Context(), "review", gitserver.Rebase))
	f.propose(files{"c/kept.yaml": "ours"})
	ok(t, f.server.Merge(t.Context(), "review", gitserver.Rebase))
	f.commit(files{"c/removed.yaml": ""})

	equal(t, f.push(f.client(), files{"c/kept.yaml": "ours"}), Result{Branch: "main"})
	_, err := f.client().Commit(t.Context(), writing(files{"c/new.yaml": "new"}))
	wantError(t, err, "merged with a rebase and then kept", `delete "review" and run again`)

	ok(t, f.server.DeleteBranch(t.Context(), "review"))
	f.propose(files{"c/new.yaml": "new"})
	ok(t, f.server.Merge(t.Context(), "review", gitserver.Rebase))
	f.wantFiles("main", files{"README": "hello", "c/kept.yaml": "ours", "c/new.yaml": "new"})
}

func TestWhatAwaitsReviewSurvivesManyCommitsToTheBranch(t *testing.T) {
	f := newReviewFixture(t)
	f.propose(files{"c/a.yaml": "a"})
	for range 12 {
		f.git("commit", "--allow-empty", "--message=Change")
	}
	f.commit(files{"README": "newer"})
	f.propose(files{"c/b.yaml": "b"})
	f.wantFiles("review", files{"README": "newer", "c/a.yaml": "a", "c/b.yaml": "b"})
}

func TestAReviewBranchThatIsDeletedUnmergedIsMadeAgain(t *testing.T) {
	f := newReviewFixture(t)
	r := f.client()
	f.push(r, files{"c/a.yaml": "a", "c/b.yaml": "b"})
	ok(t, f.server.DeleteBranch(t.Context(), "review"))
	f.git("reflog", "expire", "--expire=now", "--all")
	f.git("prune")
	f.commit(files{"README": "newer"})
	equal(t, f.push(r, files{"c/a.yaml": "a"}).AwaitsMerge, true)
	f.wantFiles("review", files{"README": "newer", "c/a.yaml": "a"})
}

// Left on the review branch, the change would go in with the next workspace's merge.
func TestGoingBackBeforeTheMergeWithdrawsTheChange(t *testing.T) {
	f := newReviewFixture(t)
	f.commit(files{"c/kept.yaml": "kept"})
	f.propose(files{"c/a.yaml": "a", "c/kept.yaml": "", "c/other.yaml": "other"})
	equal(t, f.push(f.client(), files{"c/a.yaml": "", "c/kept.yaml": "kept"}), Result{Branch: "main"})
	ok(t, f.server.Merge(t.Context(), "review", gitserver.Squash))
	f.wantFiles("main", files{"README": "hello", "c/kept.yaml": "kept", "c/other.yaml": "other"})
}

func TestAnEditThatTheBranchHasIgnoresADifferenceUnderReview(t *testing.T) {
	f := newReviewFixture(t)
	f.propose(files{"README": "proposed"})
	equal(t, must(f.client().Commit(t.Context(), creating("README", "hello")))(t), Result{Branch: "main"})
	f.wantFiles("review", files{"README": "proposed"})
}

func TestWorkspacesShareAReviewBranch(t *testing.T) {
	f := newReviewFixture(t)
	want := files{"README": "hello"}
	errs := make([]error, 4)
	var workspaces sync.WaitGroup
	for i := range errs {
		name := fmt.Sprintf("c/%d.yaml", i)
		want[name] = name
		workspaces.Go(func() { _, errs[i] = f.client().Commit(t.Context(), writing(files{name: name})) })
	}
	workspaces.Wait()
	ok(t, errors.Join(errs...))
	f.wantFiles("review", want)
}

func TestAnUnrelatedReviewBranchIsLeftAlone(t *testing.T) {
	f := newReviewFixture(t)
	f.git("branch", "review", f.git("commit-tree", "-m", "Unrelated", "main^{tree}"))
	_, err := f.client().Commit(t.Context(), writing(files{"a.yaml": "a"}))
	wantError(t, err, "share no recent commit", "name another review_branch")
	equal(t, f.log("review"), []string{"Unrelated"})
}
