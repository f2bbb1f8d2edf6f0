package sandbox

import (
	"context"
	"os"
	"path/filepath"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

// StartCrossplane runs real Crossplane against the cluster. Packages and functions need Pods, so
// only XRDs and composites work.
func (c *Cluster) StartCrossplane(ctx context.Context) error {
	source, err := programs.Crossplane.Source(ctx)
	if err != nil {
		return err
	}
	if err := c.putFiles(ctx, filepath.Join(source, "cluster", "crds", "*.yaml"), ""); err != nil {
		return err
	}
	dir, err := c.sandbox.folder("crossplane")
	if err != nil {
		return err
	}
	key, err := os.ReadFile(c.sandbox.pki.keyFile)
	if err != nil {
		return err
	}
	if err := WriteFiles(dir, map[string]string{"ca.crt": c.sandbox.CA(), "tls.crt": c.sandbox.CA(), "tls.key": string(key)}); err != nil {
		return err
	}
	probe := freePort()
	crossplane, err := c.sandbox.start(ctx, launch{
		name: "crossplane", program: programs.Crossplane,
		args: []string{"core", "start", "--metrics-port=" + freePort(), "--health-probe-port=" + probe, "--xpkg-cache-dir=" + dir},
		env:  []string{"KUBECONFIG=" + c.KubeconfigPath, "ENABLE_WEBHOOKS=false", "TLS_SERVER_CERTS_DIR=" + dir, "TLS_CLIENT_CERTS_DIR=" + dir},
	})
	if err != nil {
		return err
	}
	return crossplane.await(ctx, listens(loopback(probe)))
}
