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

// InstallAs builds any provider in the checkout into a mirror, as idp-bridge/<name>. It is static, as a release is.
func InstallAs(ctx context.Context, mirror, name, pkg string) error {
	built := mirrored(mirror, terraformRegistry, name)
	if err := goBuild(ctx, []string{"CGO_ENABLED=0"}, "-trimpath", "-o", built, pkg); err != nil {
		return err
	}
	return linkForOpenTofu(mirror, name)
}

const terraformRegistry = "registry.terraform.io"

// mirrored is the path of a provider's program in a filesystem mirror.
func mirrored(mirror, registry, name string) string {
	platform := runtime.GOOS + "_" + runtime.GOARCH
	return filepath.Join(mirror, registry, "idp-bridge", name, LocalVersion, platform, "terraform-provider-"+name+"_v"+LocalVersion)
}

func goBuild(ctx context.Context, env []string, args ...string) error {
	build := exec.CommandContext(ctx, "go", append([]string{"build", "-ldflags", "-s -w -X main.version=" + LocalVersion}, args...)...)
	build.Dir = programs.Root()
	build.Env = append(os.Environ(), env...)
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building the provider: %w\n%s", err, out)
	}
	return nil
}

func linkForOpenTofu(mirror, name string) error {
	linked := mirrored(mirror, "registry.opentofu.org", name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(linked), 0o750), os.RemoveAll(linked)); err != nil {
		return err
	}
	return os.Link(mirrored(mirror, terraformRegistry, name), linked)
}

// InstallProvider builds the provider into the sandbox, and returns the variables under which a
// CLI finds it there and looks nowhere else.
func (s *Sandbox) InstallProvider(ctx context.Context) ([]string, error) {
	if err := Install(ctx, s.Mirror()); err != nil {
		return nil, err
	}
	return s.useMirror()
}

// InstallQuickBuild is InstallProvider with the compiler flags of go run and go test, so that no package is
// compiled twice. The program stays in the checkout, and Go links it again only after a change.
func (s *Sandbox) InstallQuickBuild(ctx context.Context) ([]string, error) {
	built := filepath.Join(programs.Root(), "provider.test")
	if err := goBuild(ctx, nil, "-buildvcs=false", "-o", built, "."); err != nil {
		return nil, err
	}
	// A copy keeps this run apart from the next build.
	program, err := os.ReadFile(built)
	if err != nil {
		return nil, err
	}
	installed := mirrored(s.Mirror(), terraformRegistry, "idp")
	if err := errors.Join(
		os.MkdirAll(filepath.Dir(installed), 0o750),
		os.WriteFile(installed, program, 0o700),
		linkForOpenTofu(s.Mirror(), "idp"),
	); err != nil {
		return nil, err
	}
	return s.useMirror()
}

func (s *Sandbox) useMirror() ([]string, error) {
	config := filepath.Join(s.Dir, "terraformrc")
	return []string{"TF_CLI_CONFIG_FILE=" + config, "CHECKPOINT_DISABLE=1"}, os.WriteFile(config, []byte(onlyMirrors(s.Mirror())), 0o600)
}

// onlyMirrors returns the settings under which a CLI installs providers from these folders and asks no registry.
func onlyMirrors(mirrors ...string) string {
	settings := "provider_installation {\n"
	for _, mirror := range mirrors {
		settings += fmt.Sprintf("  filesystem_mirror { path = %q }\n", mirror)
	}
	return settings + "}\n"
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

// LinkProvider does what terraform init would for a configuration with no module and no other
// provider. Its lock file has no checksum, which spares every later command hashing the program.
func (w *Workspace) LinkProvider(mirror string) error {
	const lock = "provider \"" + terraformRegistry + "/idp-bridge/idp\" {\n  version = \"" + LocalVersion + "\"\n}\n"
	link := filepath.Dir(mirrored(filepath.Join(w.Dir, ".terraform", "providers"), terraformRegistry, "idp"))
	return errors.Join(
		os.MkdirAll(filepath.Dir(link), 0o750),
		os.Symlink(filepath.Dir(mirrored(mirror, terraformRegistry, "idp")), link),
		WriteFiles(w.Dir, map[string]string{".terraform.lock.hcl": lock}),
	)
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
	other, err := programs.MirrorOf(ctx, provider)
	if err != nil {
		return err
	}
	w.Env = append(w.Env, "TF_CLI_CONFIG_FILE="+filepath.Join(w.Dir, "terraformrc"))
	return WriteFiles(w.Dir, map[string]string{"terraformrc": onlyMirrors(mirror, other)})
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

// ErrorsFirst puts the errors of a run before its plan and its progress, as a CI log may keep only the start of a failure.
func ErrorsFirst(output string) string {
	before, errs, failed := strings.Cut(output, "\nError: ")
	if !failed {
		return output
	}
	return "Error: " + errs + "\nBefore that, it printed:\n" + before
}
