package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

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

// lint gives each checkout a cache of its own. golangci-lint caches a finding with the path where it first saw the code,
// and looks there for the comment that excuses it. In a shared cache, that file may since have changed or gone.
func lint(ctx context.Context, _ []string) error {
	cache, err := programs.CacheFolder("lint-findings", programs.Root())
	if err := errors.Join(err, os.Setenv("GOLANGCI_LINT_CACHE", cache)); err != nil {
		return err
	}
	workflows, err := filepath.Glob(".github/workflows/*.yml")
	return errors.Join(err, runTool(ctx, programs.Lint, "run"), runTool(ctx, programs.Actionlint, workflows...))
}

// snapshot signs only if there is a key to sign with.
func snapshot(ctx context.Context, _ []string) error {
	args := []string{"release", "--snapshot", "--clean"}
	if os.Getenv("GPG_FINGERPRINT") == "" {
		args = append(args, "--skip=sign")
	}
	return runTool(ctx, programs.GoReleaser, args...)
}
