package sandbox

import (
	"context"
	"fmt"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

// Repository is a local Git repository whose branch is main.
type Repository struct {
	Dir string
	// URL is a file URL, which Argo CD reads with no credential.
	URL     string
	sandbox *Sandbox
}

// NewRepository makes a repository with no commit.
func (s *Sandbox) NewRepository(ctx context.Context) (*Repository, error) {
	dir, err := s.folder("git")
	if err != nil {
		return nil, err
	}
	r := &Repository{Dir: dir, URL: "file://" + dir, sandbox: s}
	_, err = r.git(ctx, "init", "--initial-branch=main")
	return r, err
}

// Commit writes files, of which an empty one is removed, and commits the whole tree. It returns the commit.
func (r *Repository) Commit(ctx context.Context, files map[string]string) (string, error) {
	if err := WriteFiles(r.Dir, files); err != nil {
		return "", err
	}
	if _, err := r.git(ctx, "add", "--all"); err != nil {
		return "", err
	}
	if _, err := r.git(ctx, "-c", "user.name=sandbox", "-c", "user.email=sandbox@example.com", "commit", "--allow-empty", "--message=Change"); err != nil {
		return "", err
	}
	return r.git(ctx, "rev-parse", "HEAD")
}

// CommitTree commits a copy of a folder of the checkout.
func (r *Repository) CommitTree(ctx context.Context, folder string) error {
	if err := os.CopyFS(r.Dir, os.DirFS(filepath.Join(programs.Root(), folder))); err != nil {
		return err
	}
	_, err := r.Commit(ctx, nil)
	return err
}

// ServeHTTPS serves the repository to clients that accepts lets in, and returns its URL.
func (r *Repository) ServeHTTPS(ctx context.Context, accepts func(user, password string) bool) (string, error) {
	git, err := programs.Git.Path(ctx)
	if err != nil {
		return "", err
	}
	backend := &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + r.Dir, "GIT_HTTP_EXPORT_ALL=1"}}
	return r.sandbox.Serve(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if user, password, _ := req.BasicAuth(); !accepts(user, password) {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			http.Error(w, "wrong credentials", http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, req)
	})) + "/.git", nil
}

func (r *Repository) git(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Env = r.Dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.sandbox.Dir, "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return strings.TrimSpace(string(out)), nil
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
