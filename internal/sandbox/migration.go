package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// migration is one run of examples/migration.
type migration struct {
	*Sandbox
	workspace  *Workspace
	repository *Repository
	toHost     *Proxy
	group      string
	out        io.Writer
	manifest   string
	uids       map[string]types.UID
}

// RunMigration hands one of three control planes over to Git, telling out what it does, and fails
// if any promise of the hand-over is broken. The demo and the acceptance test are both this.
func (s *Sandbox) RunMigration(ctx context.Context, workspace *Workspace, group string, out io.Writer) error {
	m := &migration{Sandbox: s, workspace: workspace, toHost: s.NewProxy(s.Host.URL), group: group, out: out, uids: map[string]types.UID{}}
	for _, step := range []struct {
		title string
		run   func(context.Context) error
	}{
		{"Terraform makes three control planes", m.create},
		{"The manifest of prod is committed, and Argo CD syncs it", m.commit},
		{`Its line is flipped to managed_by = "gitops"`, m.flip},
		{"Git changes prod, and Terraform has nothing to say", m.changeInGit},
		{"Drift on the other two is still corrected", m.drift},
		{"Destroy leaves prod and its workloads", m.destroy},
	} {
		_, _ = fmt.Fprintf(out, "\n==> %s\n", step.title)
		if err := step.run(ctx); err != nil {
			return fmt.Errorf("%s: %w", step.title, err)
		}
	}
	return nil
}

func (m *migration) plane(name string) kube.Ref { return kinds.ControlPlane.Named(m.group, name) }

// terraform shows the lines that sum a run up, and fails unless one of them holds want.
func (m *migration) terraform(ctx context.Context, want string, args ...string) error {
	output, err := m.workspace.Command(ctx, append(args, "-no-color")...).CombinedOutput()
	if err != nil || !strings.Contains(string(output), want) {
		return fmt.Errorf("terraform %s did not say %q: %w\n%s", args[0], want, err, output)
	}
	for line := range strings.Lines(string(output)) {
		if strings.HasPrefix(line, "  # ") || strings.HasPrefix(line, "Warning:") || strings.Contains(line, want) {
			_, _ = fmt.Fprint(m.out, "    ", strings.TrimLeft(line, " "))
		}
	}
	return nil
}

func (m *migration) create(ctx context.Context) (err error) {
	if m.repository, err = m.NewRepository(ctx); err != nil {
		return err
	}
	m.workspace.Env = append(append(m.workspace.Env, m.ExampleVariables(m.repository)...), "TF_VAR_group="+m.group, "TF_VAR_spaces_kubeconfig=host.kubeconfig")
	_, err = m.repository.Commit(ctx, map[string]string{
		"control-planes/README.md": "Control planes that Git owns.",
		"bootstrap/workload.yaml":  fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: workload, namespace: %s}\n", m.group),
	})
	if err := errors.Join(err, m.workspace.CopyExample("migration"),
		WriteFiles(m.workspace.Dir, map[string]string{"host.kubeconfig": m.Kubeconfig(m.toHost.URL, m.Host.Token, "")}),
		m.terraform(ctx, "successfully initialized", "init"), m.terraform(ctx, "7 added", "apply", "-auto-approve"),
	); err != nil {
		return err
	}
	return m.sameUIDs(ctx, "dev", "staging", "prod")
}

// sameUIDs remembers each plane's UID when it first sees it.
func (m *migration) sameUIDs(ctx context.Context, names ...string) error {
	for _, name := range names {
		plane, err := m.Host.Get(ctx, m.plane(name))
		if err != nil {
			return err
		}
		if known := m.uids[name]; known != "" && known != plane.GetUID() {
			return fmt.Errorf("%s was made again", name)
		}
		m.uids[name] = plane.GetUID()
		_, _ = fmt.Fprintf(m.out, "    %-8s uid %s  labels %v\n", name, plane.GetUID(), plane.GetLabels())
	}
	return nil
}

// push commits prod's manifest, tells Argo CD as a webhook would, and waits until synced holds.
func (m *migration) push(ctx context.Context, manifest string, synced func(*kube.Object) bool) error {
	if _, err := m.repository.Commit(ctx, map[string]string{"control-planes/prod.yaml": manifest}); err != nil {
		return err
	}
	app := kinds.Application.Named(ArgoCDNamespace, "control-planes-"+m.group)
	if err := m.Hub.Edit(ctx, app, `{metadata: {annotations: {argocd.argoproj.io/refresh: normal}}}`); err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, startTimeout, true, func(ctx context.Context) (bool, error) {
		plane, err := m.Host.Get(ctx, m.plane("prod"))
		return err == nil && synced(plane), err
	})
}

func (m *migration) commit(ctx context.Context) error {
	output, err := m.workspace.Command(ctx, "output", "-json", "manifests").Output()
	var manifests map[string]string
	if err := errors.Join(err, json.Unmarshal(output, &manifests)); err != nil {
		return err
	}
	m.manifest = manifests["prod"]
	_, _ = fmt.Fprintln(m.out, "    "+strings.ReplaceAll(m.manifest, "\n", "\n    "))
	if err := m.push(ctx, m.manifest, func(plane *kube.Object) bool { return kube.Annotation(plane, "argocd.argoproj.io/tracking-id") != "" }); err != nil {
		return err
	}
	return m.terraform(ctx, "has two owners", "plan", "-detailed-exitcode")
}

func (m *migration) flip(ctx context.Context) error {
	m.workspace.Env = append(m.workspace.Env, `TF_VAR_handed_over=["prod"]`)
	return m.terraform(ctx, "0 added, 1 changed, 0 destroyed", "apply", "-auto-approve")
}

func (m *migration) changeInGit(ctx context.Context) error {
	changed := strings.Replace(m.manifest, "environment: prod", "owner: git", 1)
	if err := m.push(ctx, changed, func(plane *kube.Object) bool { return fmt.Sprint(plane.GetLabels()) == "map[owner:git]" }); err != nil {
		return err
	}
	return m.terraform(ctx, "No changes", "plan", "-detailed-exitcode")
}

func (m *migration) drift(ctx context.Context) error {
	const drift = `{metadata: {labels: {environment: wrong}}}`
	return errors.Join(m.Host.Edit(ctx, m.plane("dev"), drift), m.Host.Edit(ctx, m.plane("staging"), drift),
		m.terraform(ctx, "0 added, 2 changed, 0 destroyed", "apply", "-auto-approve"), m.sameUIDs(ctx, "dev", "staging", "prod"))
}

func (m *migration) destroy(ctx context.Context) error {
	if err := errors.Join(m.terraform(ctx, "7 destroyed", "destroy", "-auto-approve"), m.sameUIDs(ctx, "prod")); err != nil {
		return err
	}
	workload, err := m.Spaces.API(m.group+"/prod").Get(ctx, kube.ConfigMap.Named(m.group, "workload"))
	if err != nil {
		return err
	}
	deletes := m.toHost.Requests("DELETE", "/controlplanes/")
	_, _ = fmt.Fprintf(m.out, "    %s is alive in prod\n    %s\n", kube.RefOf(workload), strings.Join(deletes, "\n    "))
	if len(deletes) != 2 || len(m.toHost.Requests("DELETE", "/controlplanes/prod")) > 0 {
		return errors.New("only dev and staging should have been deleted")
	}
	return nil
}
