package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

// benchmark has a Spaces host and a hub. Argo CD does not run, or its work would be measured too.
type benchmark struct {
	*sandbox.Sandbox
	env    []string
	groups int
	// samples is from the latest apply, for the replay provider.
	samples string
}

func bench(ctx context.Context, only []string) error {
	picked, err := pickParts(only)
	if err != nil {
		return err
	}
	s, err := sandbox.New(ctx)
	if err != nil {
		return err
	}
	defer s.Close()
	go interruptOnCrash(s)
	b := &benchmark{Sandbox: s, samples: "{}"}
	steps := []func() error{
		func() (err error) { s.Host, err = s.StartCluster(ctx, "spaces"); return err },
		func() (err error) { s.Hub, err = s.StartCluster(ctx, "hub"); return err },
		func() (err error) { s.Spaces, err = s.StartSpaces(ctx, s.Host); return err },
		func() (err error) { _, err = s.Spaces.SharedAPI(); return err },
		func() error { return s.InstallArgoCD(ctx, s.Hub) },
		func() (err error) { b.env, err = s.InstallProvider(ctx); return err },
		func() error { return sandbox.InstallAs(ctx, s.Mirror(), "floor", "./internal/sandbox/cmd/floor") },
		func() error { return sandbox.InstallAs(ctx, s.Mirror(), "replay", "./internal/sandbox/cmd/replay") },
	}
	for _, part := range picked {
		for _, count := range part.counts {
			steps = append(steps, func() error { return part.run(b, ctx, count) })
		}
	}
	return inOrder(steps...)
}

// contender is a configuration in which GROUP and COUNT are filled in.
type contender struct {
	name, config string
	parallelism  int
	roundTrip    time.Duration
}

// column is one run of the CLI for each contender.
type column struct {
	title string
	args  []string
}

var lifeColumns = []column{
	{"apply", []string{"apply", "-auto-approve"}}, {"unchanged plan", []string{"plan", "-detailed-exitcode"}},
	{"destroy", []string{"destroy", "-auto-approve"}},
}

func (b *benchmark) table(
	ctx context.Context, title string, count int, readyAfter time.Duration, columns []column, contenders ...contender,
) error {
	fmt.Printf("\n%s\nEach cell is wall time, API requests, the provider's peak memory, and its CPU time.\n\n| | %s | state |\n|---|---|%s\n", title,
		strings.Join(kube.MapSlice(columns, func(c column) string { return c.title }), " | "), strings.Repeat("---|", len(columns)))
	for _, c := range contenders {
		cells, err := b.row(ctx, c, count, readyAfter, columns)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		fmt.Printf("| %s | %s |\n", c.name, strings.Join(cells, " | "))
	}
	return nil
}

func (b *benchmark) row(ctx context.Context, c contender, count int, readyAfter time.Duration, columns []column) (cells []string, err error) {
	b.groups++
	b.SetRoundTrip(c.roundTrip)
	group := fmt.Sprint("bench", b.groups)
	b.Spaces.Behave(group, sandbox.Behaviour{API: sandbox.SharedAPI, ReadyAfter: readyAfter})
	w, err := b.NewWorkspace(ctx, programs.Terraform, b.env)
	if err != nil {
		return nil, err
	}
	toHost, toHub := b.NewProxy(b.Host.URL), b.NewProxy(b.Hub.URL)
	requests := func() int { return len(toHost.Requests()) + len(toHub.Requests()) + int(b.Spaces.Routed.Load()) }
	steps := []func() error{
		func() error { return b.Host.PutObjects(ctx, kube.Namespace.Named("", group).New()) },
		func() error { return w.AlsoInstall(ctx, b.Mirror(), programs.KubernetesProvider) },
		func() error {
			return sandbox.WriteFiles(w.Dir, map[string]string{
				"samples.json":    b.samples,
				"main.tf":         strings.NewReplacer("GROUP", group, "COUNT", fmt.Sprint(count)).Replace(c.config),
				"host.kubeconfig": b.Kubeconfig(toHost.URL, b.Host.Token, ""), "hub.kubeconfig": b.Kubeconfig(toHub.URL, b.Hub.Token, ""),
			})
		},
		func() (err error) { _, err = measure(ctx, w, "init"); return err },
	}
	var stateSize int
	for _, column := range columns {
		steps = append(steps, func() error {
			before := requests()
			cost, err := measure(ctx, w, slices.Concat(column.args, []string{fmt.Sprint("-parallelism=", c.parallelism)})...)
			cells = append(cells, fmt.Sprintf("%.1f s, %d, %d MB, %.1f s", cost.wall.Seconds(), requests()-before, cost.peakKB/1024, cost.cpu().Seconds()))
			if err == nil && column.args[0] == "apply" {
				stateSize, b.samples, err = readState(w)
			}
			return err
		})
	}
	err = inOrder(steps...)
	return append(cells, fmt.Sprintf("%d kB", stateSize/1000)), err
}
