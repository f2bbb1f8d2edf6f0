package sandbox

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/gitserver"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

// Repository is a local Git repository whose branch is main.
type Repository struct {
	*gitserver.Repository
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
	repository, err := gitserver.Init(ctx, dir)
	return &Repository{Repository: repository, URL: "file://" + dir, sandbox: s}, err
}

// CommitTree commits a copy of a folder of the checkout.
func (r *Repository) CommitTree(ctx context.Context, folder string) error {
	if err := os.CopyFS(r.Dir, os.DirFS(filepath.Join(programs.Root(), folder))); err != nil {
		return err
	}
	_, err := r.Commit(ctx, nil)
	return err
}

// ServeHTTPS lets the clients that accepts lets in fetch and push, and returns the URL. The sandbox's CA verifies it.
func (r *Repository) ServeHTTPS(ctx context.Context, accepts func(user, password string) bool) (string, error) {
	if _, err := programs.Git.Path(ctx); err != nil {
		return "", err
	}
	handler, err := r.Handler(accepts)
	if err != nil {
		return "", err
	}
	return r.sandbox.Serve(handler) + gitserver.Path, nil
}

// ServeHTTPSBehindProxy is ServeHTTPS with a proxy in front, through which the URL leads.
func (r *Repository) ServeHTTPSBehindProxy(ctx context.Context, accepts func(user, password string) bool) (string, *Proxy, error) {
	url, err := r.ServeHTTPS(ctx, accepts)
	if err != nil {
		return "", nil, err
	}
	proxy := r.sandbox.NewProxy(strings.TrimSuffix(url, gitserver.Path))
	return proxy.URL + gitserver.Path, proxy, nil
}

// ServeSSH serves the repository over SSH until the sandbox closes.
func (r *Repository) ServeSSH(ctx context.Context) (*gitserver.SSHServer, error) {
	server, err := r.Repository.ServeSSH(ctx)
	if err != nil {
		return nil, err
	}
	return server, r.sandbox.onClose(server.Close)
}

// WriteFiles writes files under dir, and removes those whose content is empty.
func WriteFiles(dir string, files map[string]string) error { return gitserver.WriteFiles(dir, files) }
