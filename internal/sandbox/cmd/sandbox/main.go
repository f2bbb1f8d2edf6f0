// Command sandbox serves the make targets: it runs the demos, keeps a sandbox running for trying
// things by hand, installs the provider, and runs pinned tools.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

var commands = map[string]func(ctx context.Context, args []string) error{
	"demo":           demo,
	"demo-migration": demoMigration,
	"bench":          bench,
	"up":             up,
	"serve":          serve,
	"down":           down,
	"install":        install,
	"fetch":          func(ctx context.Context, _ []string) error { return sandbox.FetchPlatform(ctx) },
	"lint":           func(ctx context.Context, args []string) error { return runTool(ctx, programs.Lint, args...) },
	"docs":           docs,
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "sandbox:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if len(os.Args) < 2 || commands[os.Args[1]] == nil {
		return errors.New("run this through make; `make help` lists the targets")
	}
	return commands[os.Args[1]](ctx, os.Args[2:])
}

func install(ctx context.Context, _ []string) error {
	home, err := os.UserHomeDir()
	if err != nil {
		return err
	}
	mirror := filepath.Join(home, ".terraform.d", "plugins")
	if err := sandbox.Install(ctx, mirror); err != nil {
		return err
	}
	fmt.Printf("Installed idp-bridge/idp %s in %s, for Terraform and OpenTofu.\n", sandbox.LocalVersion, mirror)
	fmt.Println("After a rebuild, remove its entry from .terraform.lock.hcl and run init again.")
	return nil
}

func runTool(ctx context.Context, tool programs.Program, args ...string) error {
	path, err := tool.Path(ctx)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd.Run()
}

// docs puts the pinned Terraform on PATH, or tfplugindocs would download one.
func docs(ctx context.Context, args []string) error {
	terraform, err := programs.Terraform.Path(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(
		os.Setenv("PATH", filepath.Dir(terraform)+string(os.PathListSeparator)+os.Getenv("PATH")),
		os.Setenv("CHECKPOINT_DISABLE", "1"), os.Unsetenv("TF_CLI_CONFIG_FILE"),
	); err != nil {
		return err
	}
	return runTool(ctx, programs.Docs, append([]string{"generate", "--provider-name", "idp"}, args...)...)
}
