package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

const startTimeout = 3 * time.Minute

// watchdog kills its own process group when the pipe on descriptor 3 closes. The kernel closes it
// however we end, so not even SIGKILL leaves a server running.
const watchdog = `(read _ <&3; kill -KILL 0) & exec "$@" 3<&-`

type launch struct {
	name    string
	program programs.Program
	args    []string
	env     []string
	// renamed runs the program under name. Argo CD picks its role, and its field manager, by that.
	renamed bool
}

type process struct {
	name   string
	log    string
	exited chan struct{}
	// stop may be called more than once.
	stop func()
}

func (s *Sandbox) start(ctx context.Context, l launch) (*process, error) {
	path, err := l.program.Path(ctx)
	if err != nil {
		return nil, err
	}
	if l.renamed {
		link := filepath.Join(s.Dir, l.name)
		if err := os.Symlink(path, link); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		path = link
	}
	log, err := os.CreateTemp(s.Dir, l.name+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	watched, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer watched.Close()

	cmd := exec.CommandContext(context.WithoutCancel(ctx), "/bin/sh", append([]string{"-c", watchdog, "sh", path}, l.args...)...)
	// A bare environment keeps the user's proxies, kubeconfig and Git settings away from the servers.
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.Dir, "TMPDIR=" + s.Dir, "GOGC=200"}, l.env...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = s.Dir, log, log, []*os.File{watched}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		_ = lifeline.Close()
		return nil, fmt.Errorf("starting %s: %w", l.name, err)
	}
	p := &process{name: l.name, log: log.Name(), exited: make(chan struct{})}
	var stopped atomic.Bool
	go func() {
		_ = cmd.Wait() // ProcessState says how it ended.
		if !stopped.Load() {
			s.reportCrash(fmt.Errorf("%s died (%s). The end of its log:\n%s", p.name, cmd.ProcessState, p.tail()))
		}
		close(p.exited)
	}()
	p.stop = sync.OnceFunc(func() {
		stopped.Store(true)
		_ = lifeline.Close()
		<-p.exited
	})
	return p, s.onClose(p.stop)
}

// reportCrash keeps only the first crash, as later ones usually follow from it.
func (s *Sandbox) reportCrash(err error) {
	select {
	case s.crashes <- err:
	default:
	}
}

// await polls until ready succeeds, and fails with the end of the log if the process exits first.
func (p *process) await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return fmt.Errorf("%s exited:\n%s", p.name, p.tail())
		case <-ctx.Done():
			return fmt.Errorf("%s did not start: %w (%w)\n%s", p.name, ctx.Err(), err, p.tail())
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func (p *process) tail() []byte {
	const shown = 3000
	log, _ := os.ReadFile(p.log)
	return log[max(0, len(log)-shown):]
}

func (s *Sandbox) answers(url, token string) func(context.Context) error {
	return func(ctx context.Context) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		if token != "" {
			req.Header.Set("Authorization", "Bearer "+token)
		}
		resp, err := s.pki.transport.RoundTrip(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			return fmt.Errorf("%s answers %s", url, resp.Status)
		}
		return nil
	}
}

func listens(address string) func(context.Context) error {
	return func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	}
}
