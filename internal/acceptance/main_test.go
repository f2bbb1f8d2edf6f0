package acceptance

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

// All tests share these servers, and keep apart by each using a namespace of its own. The first
// test that needs the servers starts them.
var (
	platform *sandbox.Sandbox
	// plane is the API server behind each control plane, unless a test asks for one of its own.
	plane *sandbox.Cluster
	// spacesOnHub makes the hub a Spaces host too, for the co-located topology.
	spacesOnHub *sandbox.Spaces
)

// untilCrash ends when a server has died. That interrupts every run of the CLI.
var untilCrash, interruptRuns = context.WithCancel(context.Background())

func TestMain(m *testing.M) {
	if err := setUp(); err != nil {
		fmt.Fprintln(os.Stderr, "preparing the sandbox:", err)
		os.Exit(1)
	}
	go exitOnCrash()
	code := m.Run()
	platform.Close()
	os.Exit(code)
}

// exitOnCrash spares each remaining test its timeout, and a failure that would hide the cause.
func exitOnCrash() {
	fmt.Fprintln(os.Stderr, "FAIL: the tests cannot go on:", <-platform.Crashed())
	interruptRuns()
	platform.Close()
	os.Exit(1)
}

func setUp() (err error) {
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
	terraform, err := programs.Terraform.Path(context.Background())
	if err != nil {
		return err
	}
	for name, value := range map[string]string{"TF_ACC_TERRAFORM_PATH": terraform, "CHECKPOINT_DISABLE": "1", "GOGC": "400"} {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	platform, err = sandbox.New(context.Background())
	return err
}

// providerEnv builds the provider, and returns the variables under which the CLI runs it.
var providerEnv = sync.OnceValues(func() ([]string, error) {
	env, err := platform.InstallQuickBuild(context.Background())
	// A handshake with the plugin, and garbage collection, are a third of what a short run costs.
	return append(env, "TF_DISABLE_PLUGIN_TLS=1", "GOGC=400"), err
})

var startServers = sync.OnceValue(func() error {
	if err := sandbox.FetchPlatform(context.Background()); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(context.Background())
	group.Go(func() error {
		_, err := providerEnv()
		return err
	})
	group.Go(func() (err error) {
		if err := platform.StartHub(ctx); err != nil {
			return err
		}
		spacesOnHub, err = platform.StartSpaces(ctx, platform.Hub)
		return err
	})
	group.Go(func() (err error) {
		if err := platform.StartHost(ctx); err != nil {
			return err
		}
		if plane, err = platform.Spaces.SharedAPI(); err != nil {
			return err
		}
		return errors.Join(plane.Put(ctx, sandbox.OpenCRD("example.com", "v1", "Widget")), plane.InstallFleet(ctx))
	})
	return group.Wait()
})

// needServers is for a test that refers to a cluster before it has a world.
func needServers(t *testing.T) {
	t.Helper()
	if err := startServers(); err != nil {
		t.Fatal("starting the sandbox:", err)
	}
}
