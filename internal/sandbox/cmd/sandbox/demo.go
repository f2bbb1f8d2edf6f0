package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

// quickstart is a sandbox with the provider, a workspace and the Git tree of examples/quickstart.
type quickstart struct {
	*sandbox.Sandbox
	repository  *sandbox.Repository
	workspace   *sandbox.Workspace
	providerEnv []string
}

func startQuickstart(ctx context.Context) (*quickstart, error) {
	fmt.Fprintln(os.Stderr, "==> Starting a hub with real Argo CD, and a Spaces host with a stand-in for Spaces")
	s, err := sandbox.StartPlatform(ctx)
	if err != nil {
		return nil, err
	}
	go interruptOnCrash(s)
	q := &quickstart{Sandbox: s}
	err = inOrder(
		func() (err error) { q.providerEnv, err = s.InstallQuickBuild(ctx); return err },
		func() (err error) {
			q.workspace, err = s.NewWorkspace(ctx, programs.Terraform, q.providerEnv)
			return err
		},
		func() (err error) { q.repository, err = s.NewRepository(ctx); return err },
		func() error { return q.repository.CommitTree(ctx, "examples/quickstart/git") },
	)
	if err != nil {
		s.Close()
		return nil, err
	}
	q.workspace.Env = append(q.workspace.Env, s.ExampleVariables(q.repository)...)
	return q, nil
}

func inOrder(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func heading(title string) { fmt.Printf("\n==> %s\n", title) }

// terraform is a step that shows a command and its output.
func (q *quickstart) terraform(ctx context.Context, title string, args ...string) func() error {
	return func() error {
		heading(title + ": terraform " + strings.Join(args, " "))
		cmd := q.workspace.Command(ctx, args...)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		return cmd.Run()
	}
}

func demo(ctx context.Context, _ []string) error {
	q, err := startQuickstart(ctx)
	if err != nil {
		return err
	}
	defer q.Close()
	return inOrder(
		func() error { return q.workspace.CopyExample("quickstart") },
		q.terraform(ctx, "Installing the provider", "init"),
		q.terraform(ctx, "Creating, gating and registering a control plane", "apply", "-auto-approve"),
		func() error { return q.show(ctx) },
		q.terraform(ctx, "Nothing is left to do", "plan", "-detailed-exitcode"),
		q.terraform(ctx, "Lifting deletion protection", "apply", "-auto-approve", "-var=deletion_protection=false"),
		q.terraform(ctx, "Cleaning up", "destroy", "-auto-approve", "-var=deletion_protection=false"),
	)
}

func demoMigration(ctx context.Context, _ []string) error {
	q, err := startQuickstart(ctx)
	if err != nil {
		return err
	}
	defer q.Close()
	return q.RunMigration(ctx, q.workspace, "acme", os.Stdout)
}

func demoAdoption(ctx context.Context, _ []string) error {
	if err := sandbox.FetchAdoption(ctx); err != nil {
		return err
	}
	q, err := startQuickstart(ctx)
	if err != nil {
		return err
	}
	defer q.Close()
	fmt.Fprintln(os.Stderr, "==> Starting real Vault, and in the hub a Crossplane provider that real Upjet has generated")
	adoption, err := q.StartAdoption(ctx)
	if err != nil {
		return err
	}
	return adoption.Run(ctx, q.workspace, "acme", os.Stdout)
}

func (q *quickstart) show(ctx context.Context) error {
	heading("What the servers say now")
	plane, err := q.Host.Get(ctx, kinds.ControlPlane.Named("default", "prod"))
	if err != nil {
		return err
	}
	fmt.Printf("Spaces host\n  %s: %s, %s\n", kube.RefOf(plane), readiness.Judge(plane).State, kube.String(plane.Object, "status", "message"))

	secrets, _, err := q.Hub.List(ctx, kinds.ClusterSecrets(sandbox.ArgoCDNamespace))
	if err != nil {
		return err
	}
	fmt.Println("Hub")
	for _, secret := range secrets {
		fmt.Printf("  %s\n    name   %s\n    server %s\n    labels %v\n", kube.RefOf(secret), kube.SecretValue(secret, "name"), kube.SecretValue(secret, "server"), secret.GetLabels())
	}
	app, err := q.Hub.Get(ctx, kinds.Application.Named(sandbox.ArgoCDNamespace, "default-prod-bootstrap"))
	if err != nil {
		return err
	}
	fmt.Printf("  %s: %s, %s\n", kube.RefOf(app), kube.String(app.Object, "status", "sync", "status"), kube.String(app.Object, "status", "health", "status"))

	synced, err := q.Spaces.API("default/prod").SyncedObjects(ctx, app)
	fmt.Println("Inside the control plane, in the order that its API server stored them")
	for _, obj := range synced {
		fmt.Printf("  wave %s  %s\n", sandbox.Wave(obj), kube.RefOf(obj))
	}
	return err
}
