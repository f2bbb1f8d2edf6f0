package acceptance

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

// All tests share these servers, and keep apart by each using a namespace of its own.
var (
	platform *sandbox.Sandbox
	// plane is the API server behind each control plane, unless a test asks for one of its own.
	plane *sandbox.Cluster
	// spacesOnHub makes the hub a Spaces host too, for the co-located topology.
	spacesOnHub *sandbox.Spaces
	providerEnv []string
)

func TestMain(m *testing.M) {
	if err := setUp(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "starting the sandbox:", err)
		tearDown()
		os.Exit(1)
	}
	code := m.Run()
	tearDown()
	os.Exit(code)
}

func setUp(ctx context.Context) (err error) {
	// Some tests run the provider in this process, where the developer's own settings must not reach it.
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		for _, prefix := range []string{"KUBE", "ARGOCD_", "UP_", "TF_", "TFC_"} {
			if strings.HasPrefix(name, prefix) {
				err = errors.Join(err, os.Unsetenv(name))
			}
		}
	}
	if err != nil {
		return err
	}
	if platform, err = sandbox.StartPlatform(ctx); err != nil {
		return err
	}
	if providerEnv, err = platform.InstallProvider(ctx); err != nil {
		return err
	}
	// A handshake with the plugin, and garbage collection, are a third of what a short run costs.
	providerEnv = append(providerEnv, "TF_DISABLE_PLUGIN_TLS=1", "GOGC=400")
	if plane, err = platform.Spaces.SharedAPI(); err != nil {
		return err
	}
	if spacesOnHub, err = platform.StartSpaces(ctx, platform.Hub); err != nil {
		return err
	}
	terraform, err := programs.Terraform.Path(ctx)
	return errors.Join(err, plane.Put(ctx, sandbox.OpenCRD("example.com", "v1", "Widget")), plane.InstallFleet(ctx),
		os.Setenv("TF_ACC_TERRAFORM_PATH", terraform), os.Setenv("CHECKPOINT_DISABLE", "1"), os.Setenv("GOGC", "400"))
}

func tearDown() {
	if platform != nil {
		platform.Close()
	}
}
