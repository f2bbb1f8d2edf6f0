package programs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// What lies in the folder of UpjetProvider's path.
const (
	UpjetCRDs   = "crds"
	UpjetSchema = "schema.json"
)

// unoptimised makes the build shorter. The provider spends its time waiting for Vault and Terraform.
const unoptimised = "-gcflags=all=-N -l -dwarf=false"

// MirrorOf returns the filesystem mirror of a provider from conda-forge.
func MirrorOf(ctx context.Context, provider Program) (string, error) {
	path, err := provider.Path(ctx)
	return filepath.Join(filepath.Dir(path), "..", "plugins"), err
}

// generateUpjet runs Upjet on a copy of the module in the cache, and builds what it has generated.
func generateUpjet(ctx context.Context, m *module, name string) (string, error) {
	source := os.DirFS(m.folder())
	text, err := allText(source)
	if err != nil {
		return "", err
	}
	dir, err := cached(name, fmt.Sprint(text, VaultProvider.conda), "Generating a Crossplane provider with Upjet, which can take ten minutes", func(dir string) error {
		work, schema := filepath.Join(dir, "work"), filepath.Join(dir, UpjetSchema)
		defer os.RemoveAll(work)
		if err := errors.Join(os.CopyFS(work, source), writeVaultSchema(ctx, filepath.Join(work, "terraform"), schema)); err != nil {
			return err
		}
		tools := filepath.Join(work, "bin") + string(filepath.Separator)
		build := func(args ...string) []string {
			return append([]string{"go", "build", "-buildvcs=false", unoptimised, "-ldflags=-s -w", "-o"}, args...)
		}
		for _, step := range [][]string{
			build(tools, "tool", "./generator"),
			{tools + "generator", schema},
			{tools + "controller-gen", "object", "crd:allowDangerousTypes=true", "paths=./apis/...", "output:crd:dir=" + filepath.Join(dir, UpjetCRDs)},
			build(filepath.Join(dir, name), m.pkg),
		} {
			cmd := exec.CommandContext(ctx, step[0], step[1:]...)
			cmd.Dir, cmd.Env = work, append(m.environment(), "PATH="+tools+string(os.PathListSeparator)+os.Getenv("PATH"))
			if _, err := run(cmd); err != nil {
				return err
			}
		}
		return nil
	})
	return filepath.Join(dir, name), err
}

// writeVaultSchema asks the real Vault provider for its schema, in a new workspace at dir.
func writeVaultSchema(ctx context.Context, dir, file string) error {
	terraform, err := Terraform.Path(ctx)
	if err != nil {
		return err
	}
	mirror, err := MirrorOf(ctx, VaultProvider)
	if err != nil {
		return err
	}
	if err := errors.Join(os.MkdirAll(dir, 0o750), os.WriteFile(filepath.Join(dir, "main.tf"), []byte(`provider "vault" {}`), 0o600)); err != nil {
		return err
	}
	var printed string
	for _, args := range [][]string{{"init", "-plugin-dir=" + mirror}, {"providers", "schema", "-json"}} {
		cmd := exec.CommandContext(ctx, terraform, args...)
		cmd.Dir, cmd.Env = dir, []string{"CHECKPOINT_DISABLE=1", "HOME=" + dir}
		if printed, err = run(cmd); err != nil {
			return err
		}
	}
	return os.WriteFile(file, []byte(printed), 0o600)
}
