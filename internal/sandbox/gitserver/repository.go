// Package gitserver serves a repository with the real git program, over HTTP and SSH, and does to it what its maintainers would.
package gitserver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// Repository is a local Git repository with main checked out. The checkout follows what clients push.
type Repository struct {
	Dir string
	// pushes is shared by clients, so that they race as on a real server, and is held alone for a local change.
	pushes   sync.RWMutex
	checkout sync.Mutex
}

// settings make the server as strict as a hosted one, and let it leave files out of a fetch as those do.
const settings = `[user]
name = sandbox
email = sandbox@example.com
[http]
receivepack = true
[receive]
denyCurrentBranch = ignore
denyNonFastForwards = true
fsckObjects = true
autogc = false
[maintenance]
auto = false
[uploadpack]
allowFilter = true
allowReachableSHA1InWant = true
`

// Init makes a repository with no commit in dir.
func Init(ctx context.Context, dir string) (*Repository, error) {
	r := &Repository{Dir: dir}
	if _, err := r.Git(ctx, "init", "--initial-branch=main", "--template="); err != nil {
		return nil, err
	}
	file := filepath.Join(dir, ".git", "config")
	config, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return r, os.WriteFile(file, append(config, settings...), 0o600)
}

// Commit writes files, of which an empty one is removed, and commits the whole tree to main. It returns the commit.
func (r *Repository) Commit(ctx context.Context, files map[string]string) (string, error) {
	r.pushes.Lock()
	defer r.pushes.Unlock()
	if err := WriteFiles(r.Dir, files); err != nil {
		return "", err
	}
	return r.steps(ctx, []string{"add", "--all"}, []string{"commit", "--allow-empty", "--message=Change"}, []string{"rev-parse", "HEAD"})
}

// MergeStyle is one of the ways in which a pull request is merged.
type MergeStyle string

// The styles that Git hosts offer.
const (
	MergeCommit MergeStyle = "merge"
	Squash      MergeStyle = "squash"
	Rebase      MergeStyle = "rebase"
)

// Merge merges a branch into main, and keeps the branch as it is. A conflict is an error, and changes nothing.
func (r *Repository) Merge(ctx context.Context, branch string, style MergeStyle) error {
	r.pushes.Lock()
	defer r.pushes.Unlock()
	dir, err := os.MkdirTemp(filepath.Join(r.Dir, ".git"), "merge-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	ref, message := "refs/heads/"+branch, "--message=Merge "+branch
	steps, known := map[MergeStyle][][]string{
		MergeCommit: {{"merge", "--no-ff", message, ref}},
		Squash:      {{"merge", "--squash", ref}, {"commit", "--allow-empty", message}},
		Rebase:      {{"checkout", "--detach", ref}, {"rebase", "--force-rebase", "main"}},
	}[style]
	if !known {
		return fmt.Errorf("there is no merge style %q", style)
	}
	if _, err := r.Git(ctx, "worktree", "add", "--detach", dir, "main"); err != nil {
		return err
	}
	merged, err := (&Repository{Dir: dir}).steps(ctx, append(steps, []string{"rev-parse", "HEAD"})...)
	if err == nil {
		_, err = r.Git(ctx, "merge", "--ff-only", merged)
	}
	return err
}

// DeleteBranch does what a host does after a merge, if it is set to.
func (r *Repository) DeleteBranch(ctx context.Context, branch string) error {
	_, err := r.Git(ctx, "branch", "--delete", "--force", "--", branch)
	return err
}

const protectingHook = `#!/bin/sh
while read -r old new ref; do
	if [ -f "protected/$ref" ]; then
		cat "protected/$ref" >&2
		exit 1
	fi
done
`

// Protect rejects every push to a branch, with a reason. An empty reason lifts that. Commit and Merge still work.
func (r *Repository) Protect(branch, reason string) error {
	gitDir := filepath.Join(r.Dir, ".git")
	err := WriteFiles(gitDir, map[string]string{"hooks/pre-receive": protectingHook, "protected/refs/heads/" + branch: reason})
	return errors.Join(err, os.Chmod(filepath.Join(gitDir, "hooks", "pre-receive"), 0o700))
}

// Files returns the content of every file on a branch, by path.
func (r *Repository) Files(ctx context.Context, branch string) (map[string]string, error) {
	names, err := r.output(ctx, "ls-tree", "-r", "-z", "--name-only", "refs/heads/"+branch)
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	for _, name := range splitAtNUL(names) {
		if files[name], err = r.File(ctx, branch, name); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// File returns a file's content on a branch. It is an error if there is no such file.
func (r *Repository) File(ctx context.Context, branch, name string) (string, error) {
	return r.output(ctx, "cat-file", "blob", "refs/heads/"+branch+":"+name)
}

// Log returns the subjects of a branch's commits, newest first.
func (r *Repository) Log(ctx context.Context, branch string) ([]string, error) {
	subjects, err := r.output(ctx, "log", "-z", "--topo-order", "--format=%s", "refs/heads/"+branch)
	return splitAtNUL(subjects), err
}

func splitAtNUL(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == 0 })
}

// Git runs git in the repository, and returns its output with no white space around it.
func (r *Repository) Git(ctx context.Context, args ...string) (string, error) {
	out, err := r.output(ctx, args...)
	return strings.TrimSpace(out), err
}

// steps runs several commands, and returns the last one's output.
func (r *Repository) steps(ctx context.Context, commands ...[]string) (out string, err error) {
	for _, args := range commands {
		if out, err = r.Git(ctx, args...); err != nil {
			break
		}
	}
	return out, err
}

func (r *Repository) output(ctx context.Context, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := r.Command(ctx, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, out, &stderr)
	}
	return string(out), nil
}

// Command prepares a run of git in the repository that ignores the machine's and the user's settings.
func (r *Repository) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Env = r.Dir, environment()
	return cmd
}

func environment() []string {
	return []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}
}

// receive runs a client's push, and then brings the checkout up to date with it.
func (r *Repository) receive(ctx context.Context, push func()) {
	r.pushes.RLock()
	defer r.pushes.RUnlock()
	push()
	r.checkout.Lock()
	defer r.checkout.Unlock()
	// It fails, and need not work, where main has no commit or the repository is bare.
	_, _ = r.Git(context.WithoutCancel(ctx), "read-tree", "--reset", "-u", "HEAD")
}

// WriteFiles writes files under dir, and removes those whose content is empty.
func WriteFiles(dir string, files map[string]string) error {
	for name, content := range files {
		path := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(path), 0o750)
		if err == nil && content == "" {
			err = os.Remove(path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(content), 0o600)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
