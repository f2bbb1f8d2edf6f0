package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

func median(samples int, sample func(i int) (time.Duration, error)) (time.Duration, error) {
	times := make([]time.Duration, samples)
	for i := range times {
		var err error
		if times[i], err = sample(i); err != nil {
			return 0, err
		}
	}
	slices.Sort(times)
	return times[samples/2].Round(100 * time.Microsecond), nil
}

// waits measures the wait loop in this process, and the built provider's size and start.
func (b *benchmark) waits(ctx context.Context, samples int) error {
	if err := b.Hub.Put(ctx, sandbox.OpenCRD("example.com", "v1", "Widget")); err != nil {
		return err
	}
	registry := clusters.NewRegistry(clusters.Config{Sources: map[string]clusters.Source{
		clusters.Kubernetes: {Connection: kube.Connection{ConfigPaths: []string{b.Hub.KubeconfigPath}}},
	}})
	latency, err := median(samples, func(i int) (time.Duration, error) {
		ref := kube.Type{APIVersion: "example.com/v1", Kind: "Widget"}.Named("default", fmt.Sprint("w", i))
		if err := b.Hub.PutObjects(ctx, ref.New()); err != nil {
			return 0, err
		}
		returned := make(chan error, 1)
		go func() {
			_, err := readiness.Waiter{Clusters: registry}.Until(ctx, readiness.Target{Ref: clusters.Ref{Cluster: clusters.Kubernetes, Ref: ref}}.Check)
			returned <- err
		}()
		time.Sleep(100 * time.Millisecond) // Until the wait is idle.
		sent := time.Now()
		if err := b.Hub.Edit(ctx, ref, `{status: {conditions: [{type: Ready, status: "True"}]}}`, "status"); err != nil {
			return 0, err
		}
		err := <-returned
		return time.Since(sent), err
	})
	if err != nil {
		return err
	}
	fmt.Printf("\nFrom sending a status change until a wait returns: %s (median of %d)\n", latency, samples)

	binaries, _ := filepath.Glob(filepath.Join(b.Mirror(), "registry.terraform.io", "idp-bridge", "idp", "*", "*", "*"))
	info, err := os.Stat(append(binaries, "")[0])
	if err != nil {
		return err
	}
	start, err := median(samples, func(int) (time.Duration, error) {
		started := time.Now()
		err := exec.CommandContext(ctx, binaries[0], "-help").Run()
		return time.Since(started), err
	})
	fmt.Printf("The provider has %.1f MB, and starts and exits in %s (median of %d)\n", float64(info.Size())/1e6, start, samples)
	return err
}
