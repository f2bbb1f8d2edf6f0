package gitrepo

import (
	"strings"
	"testing"
)

func TestReadsAndCommits(t *testing.T) {
	overBothProtocols(t, files{"README": "hello", "clusters/a/old.yaml": "old", "clusters/a/deep/x.yaml": "x"}, func(f *fixture) {
		f.config.AuthorName, f.config.AuthorEmail = "Platform Team", "platform@example.com"
		r := f.client()
		equal(f, f.read(r, "clusters/a"), files{"clusters/a/old.yaml": "old"})
		equal(f, f.read(r, "."), files{"README": "hello"})
		equal(f, f.read(r, "clusters/none/at-all"), files{})

		change := files{"clusters/a/old.yaml": "", "clusters/a/deep/x.yaml": "", "clusters/b c/né.yaml": "new", "README": "hello"}
		equal(f, f.push(r, change), Result{Commit: f.git("rev-parse", "main"), Branch: "main"})
		equal(f, f.git("log", "-1", "--format=%an <%ae>%n%B"), "Platform Team <platform@example.com>\nHand over 3 files\n\n"+
			"Hand over:\n- clusters/a/deep/x.yaml\n- clusters/a/old.yaml\n- clusters/b c/né.yaml")
		equal(f, f.git("ls-tree", "--name-only", "main:clusters"), "b c")
		equal(f, f.push(r, change), Result{Branch: "main"})

		f.commit(files{"clusters/b c/theirs.yaml": "theirs"})
		equal(f, f.read(r, "clusters/b c"), files{"clusters/b c/né.yaml": "new", "clusters/b c/theirs.yaml": "theirs"})
		f.wantFiles("main", files{"README": "hello", "clusters/b c/né.yaml": "new", "clusters/b c/theirs.yaml": "theirs"})
		equal(f, f.log("main"), []string{"Change", "Hand over 3 files", "Change"})
	})
}

func TestASubjectDoesNotCountPlaceholders(t *testing.T) {
	got := commitMessage(map[string][]string{"Take back": {"c/a.yaml", "c/" + Placeholder}})
	if want := "Take back 1 file\n\nTake back:\n- c/.gitkeep\n- c/a.yaml\n"; got != want {
		t.Errorf("the message is %q, want %q", got, want)
	}
}

func TestAServerThatCannotLeaveFilesOut(t *testing.T) {
	large := strings.Repeat("a line that a delta can reuse\n", 100)
	overBothProtocols(t, files{"c/a.yaml": large}, func(f *fixture) {
		f.git("config", "uploadpack.allowFilter", "false")
		f.git("config", "uploadpack.allowReachableSHA1InWant", "false")
		r := f.client()
		f.push(r, files{"c/b.yaml": "b"})
		f.commit(files{"c/a.yaml": large + "more"})
		equal(f, f.read(r, "c"), files{"c/a.yaml": large + "more", "c/b.yaml": "b"})
	})
}

func TestReadingFetchesLittleAndWritesNothing(t *testing.T) {
	t.Parallel()
	const refs, fetch = "GET /.git/info/refs?service=git-upload-pack", "POST /.git/git-upload-pack"
	f := newFixture(t, files{"c/a.yaml": "a", "c/b.yaml": "b", "elsewhere": "large"})
	f.commit(nil)
	f.config.ReviewBranch = "review"
	r := f.client()
	equal(t, f.read(r, "c"), files{"c/a.yaml": "a", "c/b.yaml": "b"})
	equal(t, f.takeRequests(), []string{refs, fetch, refs, fetch})
	equal(t, len(r.store.objects), 5) // The last commit, two folders and two files.

	equal(t, f.read(r, "c"), files{"c/a.yaml": "a", "c/b.yaml": "b"})
	equal(t, f.takeRequests(), []string{refs})
}

func TestFollowsARewrittenBranch(t *testing.T) {
	overBothProtocols(t, files{"README": "hello"}, func(f *fixture) {
		r := f.client()
		f.push(r, files{"a.yaml": "a"})
		f.commit(nil)
		f.git("reset", "--hard", "main~2")
		equal(f, f.read(r, "."), files{"README": "hello"})
		f.push(r, files{"b.yaml": "b"})
		f.wantFiles("main", files{"README": "hello", "b.yaml": "b"})
	})
}

func TestWhatIsMissingIsNamedAndNotCreated(t *testing.T) {
	overBothProtocols(t, nil, func(f *fixture) {
		wantBoth := func(parts ...string) {
			f.Helper()
			wantError(f, f.readError(), parts...)
			_, err := f.client().Commit(f.Context(), writing(files{"a.yaml": "a"}))
			wantError(f, err, parts...)
		}
		wantBoth(f.config.URL, "the repository is empty", `push a first commit to the branch "main"`)
		f.commit(files{"README": "hello"})
		f.config.Branch = "master"
		wantBoth(`has no branch "master"`, `the default branch is "main"`)
		f.config.URL += "/typo"
		wantBoth("check repo_url")
		equal(f, f.git("for-each-ref", "--format=%(refname)"), "refs/heads/main")
	})
}
