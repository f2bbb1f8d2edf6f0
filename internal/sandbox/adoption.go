package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

// Adoption is what examples/adoption needs beside the hub: Vault, Crossplane's provider for it, and a repository.
type Adoption struct {
	Vault *Vault
	// Variables point the example at these, and let Terraform install the Vault provider.
	Variables []string

	repository *Repository
}

// StartAdoption runs the Crossplane provider in the hub, so it can be called only once.
func (s *Sandbox) StartAdoption(ctx context.Context) (*Adoption, error) {
	vault, err := s.StartVault(ctx)
	if err != nil {
		return nil, err
	}
	repository, err := s.NewRepository(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := repository.Commit(ctx, map[string]string{"README.md": "Adopted resources.\n"}); err != nil {
		return nil, err
	}
	gitVariables, err := repository.serveToExample(ctx, "git_url")
	if err != nil {
		return nil, err
	}
	mirror, err := programs.MirrorOf(ctx, programs.VaultProvider)
	if err != nil {
		return nil, err
	}
	const settings = "adoption.terraformrc"
	if err := WriteFiles(s.Dir, map[string]string{settings: onlyMirrors(s.Mirror(), mirror)}); err != nil {
		return nil, err
	}
	variables := slices.Concat(vault.Variables(), gitVariables, []string{"TF_CLI_CONFIG_FILE=" + filepath.Join(s.Dir, settings)})
	return &Adoption{Vault: vault, Variables: variables, repository: repository}, s.Hub.StartVaultProvider(ctx, vault)
}

// adoptionRun is one run of examples/adoption.
type adoptionRun struct {
	walkthrough
	vault *Vault
	// identities are the ids that Vault has made up for the resources, which a new resource would not have.
	identities map[string]string
	// writesSeen counts the entries of the audit log that earlier steps have accounted for.
	writesSeen int
}

// Run moves the example's resources to Crossplane, on to Git and back to the Vault provider. It tells out what it does, and
// fails if Vault has had a write that a step does not call for. The demo and the acceptance test are both this.
func (a *Adoption) Run(ctx context.Context, workspace *Workspace, prefix string, out io.Writer) error {
	r := &adoptionRun{vault: a.Vault, walkthrough: walkthrough{
		Sandbox: a.Vault.sandbox, workspace: *workspace, repository: a.repository, prefix: prefix, out: out,
	}}
	if err := r.open("adoption", a.Variables...); err != nil {
		return err
	}
	r.heading("Terraform and the Vault provider make five resources")
	if err := r.create(ctx); err != nil {
		return err
	}
	mount, group := r.mount()+"/tune", "identity/group/id/"+r.identities["group id"]
	for _, step := range []struct {
		title string
		run   func(context.Context) error
		// updates are the paths that the step has to write, once each.
		updates []string
	}{
		{"Crossplane observes them, and the provider proves that it sees the same", r.rehearse, nil},
		{"Crossplane takes over, and tags the group", r.takeOver, []string{group}},
		{"Terraform changes two of them through Crossplane", r.changeThroughCrossplane, []string{mount, r.role()}},
		{"One variable hands them to Git", r.handOver, nil},
		{"Git changes the mount, and Terraform has nothing to say", r.changeInGit, []string{mount}},
		{"Terraform takes them back, and restores what it declares", r.takeBack, []string{mount}},
		{"Deleting the managed resources deletes nothing in Vault", r.letGo, nil},
		{"The Vault provider imports them, and removes Crossplane's tags", r.importAgain, []string{group}},
	} {
		r.heading(step.title)
		err := step.run(ctx)
		if err == nil {
			err = errors.Join(r.expectUpdates(step.updates), r.expectSameResources(ctx))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", step.title, err)
		}
	}
	return nil
}

func (r *adoptionRun) mount() string { return "sys/mounts/" + r.prefix + "-secrets" }

func (r *adoptionRun) role() string { return "auth/" + r.prefix + "-machines/role/shop" }

func (r *adoptionRun) group() string { return "identity/group/name/" + r.prefix + "-team" }

func (r *adoptionRun) file(name string) string { return filepath.Join(r.workspace.Dir, name) }

// useStep makes a file under steps the configuration of the adopted resources.
func (r *adoptionRun) useStep(name string) error {
	r.say("$ cp steps/%s adopted.tf", name)
	text, err := os.ReadFile(r.file("steps/" + name))
	return errors.Join(err, WriteFiles(r.workspace.Dir, map[string]string{"adopted.tf": string(text)}))
}

func (r *adoptionRun) create(ctx context.Context) error {
	if err := r.install(ctx); err != nil {
		return err
	}
	if err := r.terraform(ctx, "8 added", "apply"); err != nil {
		return err
	}
	writes, err := r.vault.Writes()
	if err != nil {
		return err
	}
	r.writesSeen = len(writes)
	r.identities, err = r.readIdentities(ctx)
	return err
}

var removedBlock = regexp.MustCompile(`removed \{[^{}]*\{[^{}]*\}\s*\}`)

// RemovedBlocks returns the removed blocks in Terraform's output, each once, as a user would paste them.
func RemovedBlocks(printed string) []string {
	return slices.Compact(slices.Sorted(slices.Values(removedBlock.FindAllString(printed, -1))))
}

func (r *adoptionRun) rehearse(ctx context.Context) error {
	if err := r.useStep("1-rehearse.tf"); err != nil {
		return err
	}
	if err := r.terraform(ctx, "5 added, 0 changed, 0 destroyed", "apply"); err != nil {
		return err
	}
	blocks := RemovedBlocks(r.printed)
	if len(blocks) != 5 {
		return fmt.Errorf("the apply has printed %d removed blocks, and should have printed 5:\n%s", len(blocks), r.printed)
	}
	r.say("It has printed five blocks for the next step, such as:\n  %s", blocks[0])
	if err := r.planIsEmpty(ctx); err != nil {
		return err
	}
	return WriteFiles(r.workspace.Dir, map[string]string{"removed.tf": strings.Join(blocks, "\n") + "\n"})
}

func (r *adoptionRun) takeOver(ctx context.Context) error {
	if err := errors.Join(r.useStep("2-take-over.tf"), os.Rename(r.file("vault.tf"), r.file("vault.tf.old"))); err != nil {
		return err
	}
	if err := r.terraform(ctx, "0 added, 5 changed, 0 destroyed", "apply"); err != nil {
		return err
	}
	if err := r.awaitValue(ctx, r.prefix+"-team", r.group(), "metadata", "crossplane-name"); err != nil {
		return err
	}
	return r.planIsEmpty(ctx)
}

const throughCrossplane = "Changed through Crossplane"

// changeThroughCrossplane reads Vault without waiting, as a green apply promises that the change has arrived.
func (r *adoptionRun) changeThroughCrossplane(ctx context.Context) error {
	r.workspace.Env = append(r.workspace.Env, "TF_VAR_mount_description="+throughCrossplane, "TF_VAR_token_ttl=900")
	if err := r.terraform(ctx, "0 added, 2 changed, 0 destroyed", "apply"); err != nil {
		return err
	}
	return errors.Join(r.expectValue(ctx, throughCrossplane, r.mount(), "description"), r.expectValue(ctx, "900", r.role(), "token_ttl"))
}

const inGit = "-var=managed_by=gitops"

func (r *adoptionRun) handOver(ctx context.Context) error {
	if err := r.terraform(ctx, "0 added, 5 changed, 0 destroyed", "apply", inGit); err != nil {
		return err
	}
	return r.expectManifests(ctx, 5)
}

func (r *adoptionRun) changeInGit(ctx context.Context) error {
	const changed = "Changed in Git"
	file := "clusters/argocd/mount.vault.vault.example.com_" + r.prefix + "-secrets.yaml"
	if err := r.editInGit(ctx, strings.NewReplacer(throughCrossplane, changed), file); err != nil {
		return err
	}
	apps, _, err := r.Hub.List(ctx, kube.Query{Type: kinds.Application, Namespace: ArgoCDNamespace})
	for _, app := range apps {
		if strings.HasPrefix(app.GetName(), r.prefix+"-adopted-") {
			err = errors.Join(err, r.Refresh(ctx, kube.RefOf(app)))
		}
	}
	if err != nil {
		return err
	}
	if err := r.awaitValue(ctx, changed, r.mount(), "description"); err != nil {
		return err
	}
	return r.planIsEmpty(ctx, inGit)
}

func (r *adoptionRun) takeBack(ctx context.Context) error {
	if err := r.terraform(ctx, "0 added, 5 changed, 0 destroyed", "apply"); err != nil {
		return err
	}
	return errors.Join(r.expectManifests(ctx, 0), r.expectValue(ctx, throughCrossplane, r.mount(), "description"))
}

func (r *adoptionRun) letGo(ctx context.Context) error {
	id, err := r.workspace.Command(ctx, "output", "-raw", "group_id").Output()
	r.workspace.Env = append(r.workspace.Env, "TF_VAR_group_id="+string(id))
	r.say("$ rm adopted.tf removed.tf")
	if err := errors.Join(err, os.Remove(r.file("adopted.tf")), os.Remove(r.file("removed.tf"))); err != nil {
		return err
	}
	// The sixth is the dependant.
	return r.terraform(ctx, "0 added, 0 changed, 6 destroyed", "apply")
}

func (r *adoptionRun) importAgain(ctx context.Context) error {
	if err := errors.Join(r.useStep("3-way-back.tf"), os.Rename(r.file("vault.tf.old"), r.file("vault.tf"))); err != nil {
		return err
	}
	if err := r.terraform(ctx, "5 imported, 1 added, 1 changed, 0 destroyed", "apply"); err != nil {
		return err
	}
	return errors.Join(r.expectValue(ctx, "map[cost_centre:shop]", r.group(), "metadata"), r.planIsEmpty(ctx))
}

func (r *adoptionRun) expectManifests(ctx context.Context, want int) error {
	files, err := r.repository.Files(ctx, "main")
	manifests := slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(name string) bool { return filepath.Ext(name) != ".yaml" })
	if err == nil && len(manifests) != want {
		return fmt.Errorf("the repository has the manifests %q, and should have %d", manifests, want)
	}
	r.say("Git has %d manifests.\n%s", want, strings.Join(manifests, "\n"))
	return err
}
