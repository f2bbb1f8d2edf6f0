package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/gitserver"
)

type outcome struct {
	Result
	err error
}

// commitAtOnce makes all the edits wait before the first is served, however slow the machine is.
func commitAtOnce(ctx context.Context, r *Repository, edits ...Edit) []outcome {
	r.edits.running = true
	outcomes := make([]outcome, len(edits))
	var callers sync.WaitGroup
	for i, edit := range edits {
		callers.Go(func() { outcomes[i].Result, outcomes[i].err = r.Commit(ctx, edit) })
		awaitWaiting(r, i+1)
	}
	go r.edits.run()
	callers.Wait()
	return outcomes
}

func TestEditsThatWaitTogetherShareACommit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"README": "hello", "gone.yaml": "gone"})
	want := files{"README": "hello"}
	refused := errors.New("the file differs")
	takeBack := writing(files{"gone.yaml": ""})
	takeBack.Subject = "Take back"
	edits := []Edit{
		{Changes: func(Tree) (map[string][]byte, error) { return nil, refused }},
		writing(files{"README": "hello"}),
		takeBack,
	}
	for i := range 20 {
		name := fmt.Sprintf("clusters/%d/object.yaml", i)
		want[name], edits = name, append(edits, writing(files{name: name}))
	}

	outcomes := commitAtOnce(t.Context(), f.client(), edits...)
	if !errors.Is(outcomes[0].err, refused) {
		t.Errorf("the edit that failed got %v", outcomes[0].err)
	}
	ok(t, outcomes[1].err)
	equal(t, outcomes[1].Result, Result{Branch: "main"})
	tip := f.git("rev-parse", "main")
	for _, o := range outcomes[2:] {
		ok(t, o.err)
		equal(t, o.Result, Result{Commit: tip, Branch: "main"})
	}
	equal(t, f.log("main"), []string{"Hand over 20 files; Take back 1 file", "Change"})
	f.wantFiles("main", want)
}

func TestAnEditWaitsAMomentForOthers(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := New(Config{})
		var batches []int
		r.edits.serve = func(_ context.Context, calls []*editCall) {
			batches = append(batches, len(calls))
			finishAll(calls, Result{}, nil)
		}
		var callers sync.WaitGroup
		for _, delay := range []time.Duration{0, 50 * time.Millisecond, 150 * time.Millisecond, time.Second} {
			callers.Go(func() {
				time.Sleep(delay)
				_, _ = r.Commit(t.Context(), Edit{})
			})
		}
		callers.Wait()
		time.Sleep(time.Second) // The batcher has to end too.
		equal(t, batches, []int{3, 1})
	})
}

// creating is an edit that refuses to overwrite a file that differs.
func creating(name, content string) Edit {
	return Edit{Subject: "Hand over", Changes: func(tree Tree) (map[string][]byte, error) {
		found, err := contents(tree, ".")
		if theirs, exists := found[name]; exists && theirs != content {
			return nil, fmt.Errorf("%s holds %q", name, theirs)
		}
		return map[string][]byte{name: []byte(content)}, err
	}}
}

func TestAnEditSeesTheOthersInItsCommit(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"README": "hello"})
	outcomes := commitAtOnce(t.Context(), f.client(), creating("a.yaml", "first"), creating("a.yaml", "second"))
	ok(t, outcomes[0].err)
	wantError(t, outcomes[1].err, `a.yaml holds "first"`)
	f.wantFiles("main", files{"README": "hello", "a.yaml": "first"})
}

func TestWorkspacesPushAtOnceAndLoseNothing(t *testing.T) {
	overBothProtocols(t, files{"README": "hello"}, func(f *fixture) {
		f.allowForcedPushes()
		want := files{"README": "hello"}
		errs := make([]error, 5)
		var workspaces sync.WaitGroup
		for i := range errs {
			name := fmt.Sprintf("clusters/%d.yaml", i)
			want[name] = name
			workspaces.Go(func() { _, errs[i] = f.client().Commit(f.Context(), writing(files{name: name})) })
		}
		workspaces.Wait()
		ok(f, errors.Join(errs...))
		f.wantFiles("main", want)
		equal(f, len(f.log("main")), 1+len(errs))
	})
}

func TestAnotherPushGetsInFirst(t *testing.T) {
	t.Parallel()
	for moment, isNow := range map[string]func(*http.Request) bool{
		"after the fetch":         func(req *http.Request) bool { return req.URL.Query().Get("service") == receivePack },
		"after the refs are read": gitserver.IsPush,
	} {
		overtaken := func(t *testing.T, theirs files) (*fixture, error) {
			t.Parallel()
			f := newFixture(t, files{"README": "hello"})
			f.allowForcedPushes()
			f.interceptOnce(isNow, func(w http.ResponseWriter, req *http.Request, next http.Handler) {
				if _, err := f.server.Commit(req.Context(), theirs); err != nil {
					t.Error(err)
				}
				next.ServeHTTP(w, req)
			})
			_, err := f.client().Commit(t.Context(), creating("a.yaml", "ours"))
			return f, err
		}
		t.Run(moment+", with another file", func(t *testing.T) {
			f, err := overtaken(t, files{"b.yaml": "theirs"})
			ok(t, err)
			f.wantFiles("main", files{"README": "hello", "a.yaml": "ours", "b.yaml": "theirs"})
			equal(t, f.log("main"), []string{"Hand over 1 file", "Change", "Change"})
		})
		t.Run(moment+", with the same file", func(t *testing.T) {
			f, err := overtaken(t, files{"a.yaml": "theirs"})
			wantError(t, err, `a.yaml holds "theirs"`)
			f.wantFiles("main", files{"README": "hello", "a.yaml": "theirs"})
		})
	}
}

func TestALostReplyMakesNoSecondCommit(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		review    string
		meanwhile files
	}{
		"on the branch":        {},
		"on the review branch": {review: "review"},
		// The edit would change the branch again, so only finding the commit itself prevents a second one.
		"and the file is removed meanwhile": {meanwhile: files{"a.yaml": ""}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, files{"README": "hello"})
			f.config.ReviewBranch = test.review
			f.interceptOnce(gitserver.IsPush, func(_ http.ResponseWriter, req *http.Request, next http.Handler) {
				next.ServeHTTP(httptest.NewRecorder(), req)
				if test.meanwhile != nil {
					if _, err := f.server.Commit(req.Context(), test.meanwhile); err != nil {
						t.Error(err)
					}
				}
				panic(http.ErrAbortHandler)
			})
			result := f.push(f.client(), files{"a.yaml": "a"})
			equal(t, result.Commit, f.git("log", "--all", "--grep=Hand over", "--format=%H"))
			equal(t, result.AwaitsMerge, test.review != "")
		})
	}
}

func TestAServerThatDiesBeforeItReplies(t *testing.T) {
	overBothProtocols(t, files{"README": "hello"}, func(f *fixture) {
		gitDir := filepath.Join(f.server.Dir, ".git")
		const hook = "hooks/reference-transaction"
		ok(f, gitserver.WriteFiles(gitDir, files{hook: "#!/bin/sh\nif [ $1 = committed ] && mkdir died; then kill -KILL $PPID; fi\n"}))
		ok(f, os.Chmod(filepath.Join(gitDir, hook), 0o700))
		result := f.push(f.client(), files{"a.yaml": "a"})
		must(os.Stat(filepath.Join(gitDir, "died")))(f)
		equal(f, result.Commit, f.git("rev-parse", "main"))
		equal(f, f.log("main"), []string{"Hand over 1 file", "Change"})
	})
}

// Each of the six requests of a commit that reads a file is broken once, in each way.
func TestACommitOutlastsOneFaultAtAnyStep(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]interceptor{
		"503": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.WriteHeader(http.StatusServiceUnavailable)
		},
		"half an answer": func(w http.ResponseWriter, req *http.Request, next http.Handler) {
			whole := httptest.NewRecorder()
			next.ServeHTTP(whole, req)
			maps.Copy(w.Header(), whole.Header())
			_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
		},
	} {
		for step := range int32(6) {
			t.Run(fmt.Sprint(name, " at ", step), func(t *testing.T) {
				t.Parallel()
				f := newFixture(t, files{"README": "hello"})
				var seen atomic.Int32
				f.interceptOnce(func(*http.Request) bool { return seen.Add(1) == step+1 }, fault)
				result := must(f.client().Commit(t.Context(), creating("a.yaml", "a")))(t)
				equal(t, result.Commit, f.git("rev-parse", "main"))
				equal(t, f.log("main"), []string{"Hand over 1 file", "Change"})
			})
		}
	}
}

func TestAPushThatIsNeverAnsweredSaysToRunAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"README": "hello"})
	f.setInterceptor(func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		if gitserver.IsPush(req) {
			http.Error(w, "upstream timed out", http.StatusGatewayTimeout)
		} else {
			next.ServeHTTP(w, req)
		}
	})
	_, err := f.client().Commit(t.Context(), writing(files{"a.yaml": "a"}))
	wantError(t, err, "504", "upstream timed out", "may have arrived", "run again")
}

func TestARejectedPushQuotesTheServer(t *testing.T) {
	overBothProtocols(t, files{"README": "hello"}, func(f *fixture) {
		ok(f, f.server.Protect("main", "GH006: Protected branch update failed\nChanges must be made through a pull request."))
		ok(f, f.server.Protect("review", "Branch names must start with feature/"))
		_, err := f.client().Commit(f.Context(), writing(files{"a.yaml": "a"}))
		wantError(f, err, `rejected the push to "main": pre-receive hook declined`, "remote: GH006: Protected branch update failed\n",
			"remote: Changes must be made through a pull request.", "set review_branch")

		f.config.ReviewBranch = "review"
		_, err = f.client().Commit(f.Context(), writing(files{"a.yaml": "a"}))
		wantError(f, err, `rejected the push to "review"`, "remote: Branch names must start with feature/", "name another review_branch")
		equal(f, f.git("log", "--all", "--format=%s"), "Change")
	})
}

func TestAPathNeverLeadsElsewhere(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"clusters/a/x.yaml": "x", "apps/y.yaml": "y"})
	ok(t, os.Symlink("../apps", filepath.Join(f.server.Dir, "clusters", "link")))
	f.commit(nil)
	r := f.client()
	for name, want := range map[string]string{
		"clusters/../apps/y.yaml":  "must lead down",
		"../y.yaml":                "must lead down",
		"/clusters/y.yaml":         "must lead down",
		"clusters//y.yaml":         "must lead down",
		"clusters/./y.yaml":        "must lead down",
		"clusters/a/":              "must lead down",
		"":                         "must lead down",
		`clusters/..\apps\y.yaml`:  "backslash",
		"clusters/a\n.yaml":        "invisible",
		"clusters/.g\u200cit/x":    "invisible",
		"clusters/.GIT/config":     ".git",
		"clusters/git~1/config":    ".git",
		"clusters/link/y.yaml":     `"clusters/link" is a symbolic link`,
		"clusters/link":            `"clusters/link" is a symbolic link`,
		"clusters/a":               `"clusters/a" is a folder`,
		"clusters/a/x.yaml/z.yaml": `"clusters/a/x.yaml" is a file`,
	} {
		_, err := r.Commit(t.Context(), writing(files{name: "ours", "clusters/fine.yaml": "fine"}))
		wantError(t, err, want)
	}
	equal(t, f.log("main"), []string{"Change", "Change"})

	tree := must(r.Branch(t.Context()))(t)
	_, err := tree.Files("clusters/link")
	wantError(t, err, "symbolic link")
	_, err = tree.Files("clusters/../apps")
	wantError(t, err, "must lead down")
}

func TestACommitKeepsWhatItDoesNotName(t *testing.T) {
	t.Parallel()
	// Git sorts the folder a between a.b and a0.
	f := newFixture(t, files{"a.b": "1", "a/x": "2", "a0": "3", "run.sh": "old"})
	ok(t, os.Chmod(filepath.Join(f.server.Dir, "run.sh"), 0o700))
	ok(t, os.Symlink("a0", filepath.Join(f.server.Dir, "link")))
	f.commit(nil)
	f.git("update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",module")
	f.git("commit", "--message=Add a submodule")
	f.push(f.client(), files{"run.sh": "new", "a/y": "4"})
	equal(t, f.git("diff", "--name-status", "main~", "main"), "A\ta/y\nM\trun.sh")
	equal(t, f.git("ls-tree", "--format=%(objectmode)", "main", "run.sh"), "100755")
}

func TestRemovingTheLastFile(t *testing.T) {
	t.Parallel()
	f := newFixture(t, files{"clusters/a.yaml": "a"})
	f.push(f.client(), files{"clusters/a.yaml": ""})
	f.wantFiles("main", files{})
	f.push(f.client(), files{"clusters/b.yaml": "b"})
	f.wantFiles("main", files{"clusters/b.yaml": "b"})
}

func TestCancellingEndsTheRequestAndLeavesTheClientUsable(t *testing.T) {
	t.Parallel()
	for step := range int32(6) {
		t.Run(fmt.Sprint("at ", step), func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, files{"README": "hello"})
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			hungUp := make(chan struct{})
			var seen atomic.Int32
			f.interceptOnce(func(*http.Request) bool { return seen.Add(1) == step+1 }, func(_ http.ResponseWriter, req *http.Request, _ http.Handler) {
				_, _ = io.Copy(io.Discard, req.Body)
				cancel()
				<-req.Context().Done()
				close(hungUp)
			})
			r := f.client()
			if _, err := r.Commit(ctx, creating("a.yaml", "a")); !errors.Is(err, context.Canceled) {
				t.Fatalf("got %v", err)
			}
			<-hungUp
			f.push(r, files{"b.yaml": "b"})
			f.wantFiles("main", files{"README": "hello", "b.yaml": "b"})
		})
	}
}

func TestOneCallerLeavesAndTheOthersCommit(t *testing.T) {
	overBothProtocols(t, files{"README": "hello"}, func(f *fixture) {
		r := f.client()
		r.edits.running = true
		ctx, cancel := context.WithCancel(f.Context())
		defer cancel()
		left := make(chan error)
		go func() {
			_, err := r.Commit(ctx, writing(files{"left.yaml": "left"}))
			left <- err
		}()
		go func() {
			awaitWaiting(r, 2)
			r.edits.run()
		}()
		must(r.Commit(f.Context(), Edit{Changes: func(Tree) (map[string][]byte, error) {
			cancel()
			return map[string][]byte{"stayed.yaml": []byte("stayed")}, nil
		}}))(f)
		if err := <-left; !errors.Is(err, context.Canceled) {
			f.Errorf("the caller that left got %v", err)
		}
		f.wantFiles("main", files{"README": "hello", "stayed.yaml": "stayed"})
	})
}
