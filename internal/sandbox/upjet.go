package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

// FetchAdoption gets what StartVault and StartVaultProvider need. The first time, that takes ten minutes.
func FetchAdoption(ctx context.Context) error {
	_, err := programs.Fetch(ctx, programs.Terraform, programs.Vault, programs.VaultProvider, programs.UpjetProvider)
	return err
}

// StartVaultProvider runs the Crossplane provider that real Upjet has generated from modules/upjet, which
// lists its kinds. It needs none of Crossplane's core, and a cluster can have only one.
func (c *Cluster) StartVaultProvider(ctx context.Context, vault *Vault) error {
	paths, err := programs.Fetch(ctx, programs.UpjetProvider, programs.Terraform)
	if err != nil {
		return err
	}
	generated, terraform := filepath.Dir(paths[0]), filepath.Dir(paths[1])
	mirror, err := programs.MirrorOf(ctx, programs.VaultProvider)
	if err != nil {
		return err
	}
	// The CLI engine makes a Terraform workspace here for each object.
	dir, err := c.sandbox.folder("upjet")
	if err != nil {
		return err
	}
	if err := errors.Join(
		WriteFiles(dir, map[string]string{"terraformrc": onlyMirrors(mirror)}),
		c.putFiles(ctx, filepath.Join(generated, programs.UpjetCRDs, "*.yaml"), ""),
	); err != nil {
		return err
	}
	provider, err := c.sandbox.start(ctx, launch{
		name: "upjet-provider-vault", program: programs.UpjetProvider,
		args: []string{filepath.Join(generated, programs.UpjetSchema)},
		env: append(vault.Variables(), "KUBECONFIG="+c.KubeconfigPath, "PATH="+terraform, "TMPDIR="+dir,
			"TF_CLI_CONFIG_FILE="+filepath.Join(dir, "terraformrc"), "CHECKPOINT_DISABLE=1", "TF_DISABLE_PLUGIN_TLS=1"),
	})
	if err != nil {
		return err
	}
	// It has no port to ask.
	return provider.await(ctx, func(context.Context) error {
		const started = "Starting workers"
		log, err := os.ReadFile(provider.log)
		if err == nil && !bytes.Contains(log, []byte(started)) {
			return fmt.Errorf("it has not logged %q", started)
		}
		return err
	})
}
