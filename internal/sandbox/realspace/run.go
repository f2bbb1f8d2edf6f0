package realspace

import (
	"cmp"
	"context"
	"crypto/rand"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

//go:embed terraform
var configurations embed.FS

const planeName = "test"

// The steps.
const (
	mainJob = "Create, gate and register a plane"
	upgrade = "Upgrade Crossplane"
	pause   = "Pause"
	resume  = "Resume"
	destroy = "Destroy"
)

// ErrLeftBehind means that the workspace has to be kept, because its state still holds objects.
var ErrLeftBehind = errors.New("the clean-up has failed")

// NewGroup returns a name that no other run has.
func NewGroup() string { return "idp-test-" + strings.ToLower(rand.Text()[:8]) }

type run struct {
	Target
	group     string
	workspace *sandbox.Workspace
	out       io.Writer
	space     api
	// seesVersion is set once Crossplane's Deployment has shown the first version.
	seesVersion bool
	// outcomes holds the result of each step and assumption that was tried.
	outcomes map[string]outcome
}

type outcome struct{ word, detail string }

// Run creates group, works in it, destroys it and prints a report. It fails if a step does. A broken assumption
// alone is no failure, since the provider is meant to work either way.
func Run(ctx context.Context, target Target, group string, workspace *sandbox.Workspace, out io.Writer) error {
	r := &run{Target: target, group: group, workspace: workspace, out: out, outcomes: map[string]outcome{}}
	if err := r.prepare(ctx); err != nil {
		return err
	}
	var err error
	for _, step := range []struct {
		name string
		do   func(context.Context) error
	}{{mainJob, r.create}, {upgrade, r.upgrade}, {pause, r.pause}, {resume, r.resume}} {
		err = r.step(ctx, step.name, step.do)
		// The probes also run after a failure, which they may explain.
		r.probe(ctx, step.name)
		if err != nil {
			break
		}
	}
	// An interrupt ends the steps, and not the clean-up.
	if failure := r.step(context.WithoutCancel(ctx), destroy, r.destroy); failure != nil {
		err = errors.Join(err, fmt.Errorf("%w: %w\nGroup %s, and its registration in the hub, may still exist. "+
			"Run terraform destroy -refresh=false in %s (for Cloud, with UP_TOKEN and TF_VAR_robot_token set)", ErrLeftBehind, failure, group, workspace.Dir))
	}
	return errors.Join(err, r.report())
}

func (r *run) prepare(ctx context.Context) error {
	connection, err := r.connection()
	if err != nil {
		return err
	}
	if r.space, err = newAPI(connection); err != nil {
		return err
	}
	variables := map[string]any{
		"group": r.group, "plane": planeName, "hub_kubeconfig": r.hubKubeconfig, "argocd_namespace": r.argoCDNamespace,
		"repo_url": r.repoURL, "crossplane_version": r.fromVersion,
	}
	space := "self_hosted.tf"
	if r.cloud == nil {
		variables["spaces_kubeconfig"] = r.spacesKubeconfig
	} else {
		space = "cloud.tf"
		variables["upbound"] = map[string]string{
			"host": r.cloud.Host, "organization": r.cloud.Organization, "auth_url": r.cloud.AuthURL, "ca": r.cloud.CACertificate, "team": r.team,
		}
		r.workspace.Env = append(r.workspace.Env, "UP_TOKEN="+r.cloud.Token, "TF_VAR_robot_token="+r.robotToken)
	}
	values, err := json.Marshal(variables)
	if err != nil {
		return err
	}
	files := map[string]string{"terraform.tfvars.json": string(values)}
	for _, name := range []string{"main.tf", space} {
		text, err := fs.ReadFile(configurations, "terraform/"+name)
		if err != nil {
			return err
		}
		files[name] = string(text)
	}
	if err := sandbox.WriteFiles(r.workspace.Dir, files); err != nil {
		return err
	}
	return r.terraform(ctx, "init")
}

func (r *run) step(ctx context.Context, name string, do func(context.Context) error) error {
	_, _ = fmt.Fprintf(r.out, "\n==> %s, in group %s of %s\n", name, r.group, r.space.url)
	if err := do(ctx); err != nil {
		r.outcomes[name] = outcome{"failed", err.Error()}
		return fmt.Errorf("%s: %w", name, err)
	}
	r.outcomes[name] = outcome{word: "passed"}
	return nil
}

func (r *run) terraform(ctx context.Context, command string, args ...string) error {
	cmd := r.workspace.Command(ctx, slices.Concat([]string{command, "-no-color"}, args)...)
	cmd.Stdout, cmd.Stderr = r.out, r.out
	// Otherwise Ctrl-C would reach Terraform twice, from the terminal and from ctx, and it would exit without saving state.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("terraform %s: %w", command, err)
	}
	return nil
}

func (r *run) create(ctx context.Context) error {
	if err := r.terraform(ctx, "apply", "-auto-approve"); err != nil {
		return err
	}
	return r.terraform(ctx, "plan", "-detailed-exitcode")
}

func (r *run) applyUpgraded(ctx context.Context, paused bool) error {
	return r.terraform(ctx, "apply", "-auto-approve", "-var=crossplane_version="+r.toVersion, fmt.Sprint("-var=paused=", paused))
}

// upgrade fails if the apply was green too early, as far as the plane shows that.
func (r *run) upgrade(ctx context.Context) error {
	if err := r.applyUpgraded(ctx, false); err != nil || !r.seesVersion {
		return err
	}
	got, hasVersion, err := r.crossplane(ctx, r.toVersion)
	status := kube.Map(got.body, "status")
	if err == nil && (!hasVersion || status["replicas"] != status["updatedReplicas"]) {
		err = fmt.Errorf("the apply has ended before Crossplane %s was rolled out", r.toVersion)
	}
	return err
}

func (r *run) pause(ctx context.Context) error { return r.applyUpgraded(ctx, true) }

func (r *run) resume(ctx context.Context) error { return r.applyUpgraded(ctx, false) }

func (r *run) destroy(ctx context.Context) error {
	// A refresh would first plan the configuration, and fail at a version that the Space refuses.
	if err := r.terraform(ctx, "destroy", "-auto-approve", "-refresh=false"); err != nil {
		return err
	}
	// A Space may answer 403 about a group that does not exist, so only a success shows that it does.
	if got, err := r.space.send(ctx, get(r.groupPath())); err == nil && got.code == http.StatusOK {
		return errors.New("the group exists after the destroy")
	}
	return nil
}

func (r *run) probe(ctx context.Context, after string) {
	for _, a := range assumptions {
		if a.after != after {
			continue
		}
		if a.cloudOnly && r.cloud == nil {
			r.outcomes[a.text] = outcome{notTried, "the Space is self-hosted"}
			continue
		}
		switch held, seen, err := a.probe(r, ctx); {
		case err != nil:
			r.outcomes[a.text] = outcome{notTried, err.Error()}
		case held:
			r.outcomes[a.text] = outcome{"held", seen}
		default:
			r.outcomes[a.text] = outcome{"broken", seen}
		}
	}
}

const notTried = "not tried"

func (r *run) report() error {
	table := tabwriter.NewWriter(r.out, 0, 0, 2, ' ', 0)
	section := func(title string, names []string) {
		_, _ = fmt.Fprintf(table, "\n==> %s\n", title) // Flush returns the error.
		for _, name := range names {
			o := cmp.Or(r.outcomes[name], outcome{notTried, "an earlier step has failed"})
			if o.detail != "" {
				name += " (" + strings.Join(strings.Fields(o.detail), " ") + ")"
			}
			_, _ = fmt.Fprintf(table, "%s\t%s\n", o.word, name)
		}
	}
	section("Steps", []string{mainJob, upgrade, pause, resume, destroy})
	section("Assumptions", kube.MapSlice(assumptions, func(a assumption) string { return a.text }))
	return table.Flush()
}
