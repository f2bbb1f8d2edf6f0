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
}

func bench(ctx context.Context, only []string) error {
	s, err := sandbox.New(ctx)
	if err != nil {
		return err
	}
	defer s.Close()
	go interruptOnCrash(s)
	b := &benchmark{Sandbox: s}
	steps := []func() error{
		func() (err error) { s.Host, err = s.StartCluster(ctx, "spaces"); return err },
		func() (err error) { s.Hub, err = s.StartCluster(ctx, "hub"); return err },
		func() (err error) { s.Spaces, err = s.StartSpaces(ctx, s.Host); return err },
		func() (err error) { _, err = s.Spaces.SharedAPI(); return err },
		func() error { return s.InstallArgoCD(ctx, s.Hub) },
		func() (err error) { b.env, err = s.InstallProvider(ctx); return err },
		func() error { return sandbox.InstallAs(ctx, s.Mirror(), "floor", "./internal/sandbox/cmd/floor") },
	}
	for _, part := range []struct {
		name string
		run  func(context.Context) error
	}{{"wait", b.waits}, {"peer", b.againstPeer}, {"objects", b.objects}, {"fleet", b.fleet}} {
		if len(only) == 0 || slices.Contains(only, part.name) {
			steps = append(steps, func() error { return part.run(ctx) })
		}
	}
	return inOrder(steps...)
}

// contender is a configuration in which GROUP and COUNT are filled in.
type contender struct {
	name, config string
	parallelism  int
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

func (b *benchmark) againstPeer(ctx context.Context) error {
	return b.table(ctx, "100 control planes that each turn Ready after 10 s. Add those 10 s to the floor's apply.", 100, 10*time.Second, lifeColumns,
		contender{"floor", floorPlanes, 100},
		contender{"idp, -parallelism=100", fmt.Sprintf(idpPlanes, "ready"), 100},
		contender{"idp, one selector gate", fmt.Sprintf(idpPlanes, "none") + selectorGate, 10},
		contender{"hashicorp/kubernetes, -parallelism=100", peerPlanes, 100},
	)
}

func (b *benchmark) objects(ctx context.Context) error {
	return b.table(ctx, "One idp_objects with 500 ConfigMaps, Services and Deployments.", 500, 0,
		append([]column{{"first plan", []string{"plan"}}}, lifeColumns...), contender{"idp", manyObjects, 10})
}

func (b *benchmark) fleet(ctx context.Context) error {
	registered := contender{"idp", fmt.Sprintf(idpPlanes, "ready") + registrations, 10}
	return inOrder(
		func() error {
			return b.table(ctx, "100 control planes, Ready at once, each registered.", 100, 0, lifeColumns, registered)
		},
		func() error {
			return b.table(ctx, "1,000 control planes, Ready at once, each registered.", 1000, 0, lifeColumns,
				contender{"floor", floorPlanes + floorRegistrations, 10}, registered)
		},
	)
}

func (b *benchmark) table(
	ctx context.Context, title string, count int, readyAfter time.Duration, columns []column, contenders ...contender,
) error {
	fmt.Printf("\n%s\nEach cell is wall time, API requests, the provider's peak memory, and its CPU time.\n\n| | %s |\n|---|%s\n", title,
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
				"main.tf":         strings.NewReplacer("GROUP", group, "COUNT", fmt.Sprint(count)).Replace(c.config),
				"host.kubeconfig": b.Kubeconfig(toHost.URL, b.Host.Token, ""), "hub.kubeconfig": b.Kubeconfig(toHub.URL, b.Hub.Token, ""),
			})
		},
		func() (err error) { _, err = measure(ctx, w, "init"); return err },
	}
	for _, column := range columns {
		steps = append(steps, func() error {
			before := requests()
			cost, err := measure(ctx, w, slices.Concat(column.args, []string{fmt.Sprint("-parallelism=", c.parallelism)})...)
			cells = append(cells, fmt.Sprintf("%.1f s, %d, %d MB, %.1f s", cost.wall.Seconds(), requests()-before, cost.peakKB/1024, cost.cpu().Seconds()))
			return err
		})
	}
	err = inOrder(steps...)
	return cells, err
}
