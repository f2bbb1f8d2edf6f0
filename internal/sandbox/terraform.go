package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

// LocalVersion is the version under which a build from the checkout is installed.
const LocalVersion = "0.1.0"

// Install builds the provider into a filesystem mirror, for Terraform and for OpenTofu.
func Install(ctx context.Context, mirror string) error { return InstallAs(ctx, mirror, "idp", ".") }

// InstallAs builds any provider in the checkout into a mirror, as idp-bridge/<name>.
func InstallAs(ctx context.Context, mirror, name, pkg string) error {
	binary := func(host string) string {
		return filepath.Join(mirror, host, "idp-bridge", name, LocalVersion, runtime.GOOS+"_"+runtime.GOARCH, "terraform-provider-"+name+"_v"+LocalVersion)
	}
	built, linked := binary("registry.terraform.io"), binary("registry.opentofu.org")
	build := exec.CommandContext(ctx, "go", "build", "-trimpath", "-ldflags", "-s -w -X main.version="+LocalVersion, "-o", built, pkg)
	build.Dir, build.Env = programs.Root(), append(os.Environ(), "CGO_ENABLED=0") // Static, as a release is.
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building the provider: %w\n%s", err, out)
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(linked), 0o750), os.RemoveAll(linked)); err != nil {
		return err
	}
	return os.Link(built, linked)
}

// InstallProvider builds the provider into the sandbox, and returns the variables under which a
// CLI finds it there and looks nowhere else.
func (s *Sandbox) InstallProvider(ctx context.Context) ([]string, error) {
	config := filepath.Join(s.Dir, "terraformrc")
	settings := fmt.Sprintf("provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", s.Mirror())
	return []string{"TF_CLI_CONFIG_FILE=" + config, "CHECKPOINT_DISABLE=1"},
		errors.Join(Install(ctx, s.Mirror()), os.WriteFile(config, []byte(settings), 0o600))
}

// Mirror is the folder that InstallProvider fills.
func (s *Sandbox) Mirror() string { return filepath.Join(s.Dir, "mirror") }

// Workspace is a folder in which to run Terraform or OpenTofu.
type Workspace struct {
	Dir string
	// CLI is the program's path, and Env is its whole environment.
	CLI string
	Env []string
}

// NewWorkspace makes an empty workspace. env is from InstallProvider.
func (s *Sandbox) NewWorkspace(ctx context.Context, cli programs.Program, env []string) (*Workspace, error) {
	path, err := cli.Path(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := s.folder("workspace")
	// No HOME and no PATH, as on a hosted worker: the provider must need neither.
	return &Workspace{Dir: dir, CLI: path, Env: append(slices.Clone(env), "TF_IN_AUTOMATION=1", "TF_INPUT=0")}, err
}

// CopyExample copies a folder under examples into the workspace.
func (w *Workspace) CopyExample(name string) error {
	return os.CopyFS(w.Dir, os.DirFS(filepath.Join(programs.Root(), "examples", name)))
}

// Command prepares a run of the CLI. Cancelling ctx interrupts it as Ctrl-C would.
func (w *Workspace) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, w.CLI, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = w.Dir, w.Env, time.Minute
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	return cmd
}

// AlsoInstall lets the workspace find a provider from conda-forge beside those in mirror.
func (w *Workspace) AlsoInstall(ctx context.Context, mirror string, provider programs.Program) error {
	path, err := provider.Path(ctx)
	if err != nil {
		return err
	}
	w.Env = append(w.Env, "TF_CLI_CONFIG_FILE="+filepath.Join(w.Dir, "terraformrc"))
	return WriteFiles(w.Dir, map[string]string{"terraformrc": fmt.Sprintf(
		"provider_installation {\n filesystem_mirror { path = %q }\n filesystem_mirror { path = %q }\n}\n", mirror, filepath.Join(filepath.Dir(path), "..", "plugins"))})
}

// Plugins returns the process ids of a running CLI's providers. It needs Linux.
func Plugins(cli *os.Process) []int {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", cli.Pid))
	var pids []int
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(text)) {
			if pid, err := strconv.Atoi(field); err == nil {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}
