// Package sandbox runs real servers on loopback for the demo, the tests and the benchmarks: etcd,
// Kubernetes API servers and Argo CD. Upbound Spaces and Cloud, and Fleet's controllers, are
// stand-ins. The provider never links it.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

// Variables that change what the sandbox runs.
const (
	// SpacesCRDVariable names a file with the ControlPlane CRD to use in place of ours.
	SpacesCRDVariable = "IDP_SPACES_CRD"
	// ArgoCDVariable is "3" for Argo CD 3.2 in place of 2.14.
	ArgoCDVariable = "IDP_ARGOCD"
)

// Sandbox owns a scratch folder and every process that it has started.
type Sandbox struct {
	Dir string
	// Hub, Host, Spaces and ArgoCD are set by StartHub and StartHost.
	Hub, Host *Cluster
	Spaces    *Spaces
	ArgoCD    *ArgoCD

	// etcd starts the etcd that all API servers share, once, and returns its URL.
	etcd    func() (string, error)
	pki     *authority
	crashes chan error
	// roundTrip is the time.Duration of SetRoundTrip.
	roundTrip atomic.Int64

	mu       sync.Mutex
	closed   bool
	cleanups []func()
}

// New makes a sandbox in which no server runs yet. Close the result.
func New(ctx context.Context) (*Sandbox, error) {
	dir, err := os.MkdirTemp("", "idp-sandbox-")
	if err != nil {
		return nil, err
	}
	s := &Sandbox{Dir: dir, crashes: make(chan error, 1)}
	s.etcd = sync.OnceValues(func() (string, error) { return s.startEtcd(ctx) })
	if s.pki, err = newAuthority(dir); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Crashed receives an error, with the end of the log, when a server exits that nobody has stopped.
func (s *Sandbox) Crashed() <-chan error { return s.crashes }

// ArgoCDProgram is the Argo CD that the environment asks for.
func ArgoCDProgram() programs.Program {
	if os.Getenv(ArgoCDVariable) == "3" {
		return programs.ArgoCD3
	}
	return programs.ArgoCD2
}

// FetchPlatform gets every program that StartPlatform and Terraform need.
func FetchPlatform(ctx context.Context) error {
	_, err := programs.Fetch(ctx, programs.Git, programs.Terraform, programs.Redis, programs.Helm, programs.Kustomize,
		programs.Etcd, programs.APIServer, programs.ControllerManager, ArgoCDProgram())
	return err
}

// StartPlatform starts a sandbox with a hub that runs Argo CD, and a host that runs the Spaces stand-in.
func StartPlatform(ctx context.Context) (*Sandbox, error) {
	if err := FetchPlatform(ctx); err != nil {
		return nil, err
	}
	s, err := New(ctx)
	if err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.StartHub(ctx) })
	group.Go(func() error { return s.StartHost(ctx) })
	if err := group.Wait(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// StartHub starts the cluster that runs Argo CD.
func (s *Sandbox) StartHub(ctx context.Context) (err error) {
	if s.Hub, err = s.StartCluster(ctx, "hub"); err != nil {
		return err
	}
	if s.ArgoCD, err = s.StartArgoCD(ctx, s.Hub); err != nil {
		return err
	}
	return s.Hub.StartControllers(ctx)
}

// StartHost starts the cluster that runs the Spaces stand-in.
func (s *Sandbox) StartHost(ctx context.Context) (err error) {
	if s.Host, err = s.StartCluster(ctx, "spaces"); err != nil {
		return err
	}
	if s.Spaces, err = s.StartSpaces(ctx, s.Host); err != nil {
		return err
	}
	if err := s.Host.Put(ctx, roleBindingCRD); err != nil {
		return err
	}
	return s.Host.StartControllers(ctx)
}

var errClosed = errors.New("the sandbox is closed")

// onClose runs cleanup at once if the sandbox is closed already.
func (s *Sandbox) onClose(cleanup func()) error {
	s.mu.Lock()
	closed := s.closed
	s.cleanups = append(s.cleanups, cleanup)
	s.mu.Unlock()
	if closed {
		cleanup()
		return errClosed
	}
	return nil
}

// Close ends every process and removes the scratch folder.
func (s *Sandbox) Close() {
	s.mu.Lock()
	cleanups := s.cleanups
	s.closed, s.cleanups = true, nil
	s.mu.Unlock()
	for _, cleanup := range slices.Backward(cleanups) {
		cleanup()
	}
	_ = os.RemoveAll(s.Dir)
}

// folder makes a new scratch folder.
func (s *Sandbox) folder(name string) (string, error) {
	return os.MkdirTemp(s.Dir, filepath.Base(name)+"-")
}

func (s *Sandbox) startEtcd(ctx context.Context) (string, error) {
	url := "http://" + loopback(freePort())
	peer := "http://" + loopback(freePort())
	etcd, err := s.start(ctx, launch{name: "etcd", program: programs.Etcd, args: []string{
		"--data-dir", filepath.Join(s.Dir, "etcd"), "--unsafe-no-fsync",
		"--listen-client-urls", url, "--advertise-client-urls", url,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default=" + peer,
	}})
	if err != nil {
		return "", fmt.Errorf("starting etcd: %w", err)
	}
	return url, etcd.await(ctx, s.answers(url+"/health", ""))
}
