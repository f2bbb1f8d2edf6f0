package tfargocd

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

// ProjectResource defines idp_argocd_project.
func ProjectResource() *engine.Definition[projectModel] {
	return engine.ForObject(engine.Definition[projectModel]{
		Name: "argocd_project", Noun: "AppProject",
		Description: "An Argo CD AppProject: what a team's Applications may deploy, from where, to where and when. A rule that someone " +
			"adds by hand is drift, and the next apply removes it. The project is not destroyed while Applications use it.",
		Identity: []string{"name"},
		MoveFrom: engine.MovesFromKind(kinds.AppProject, ""),
		Timeout:  5 * time.Minute,
		Attributes: tfschema.Attributes{
			"name":         tfschema.ForcesReplacement(tfschema.RequiredString("The project's name.", tfschema.IsObjectName)),
			"description":  tfschema.OptionalString("What Argo CD shows beside the name."),
			"labels":       tfschema.LabelsAttribute("Labels of the project."),
			"annotations":  tfschema.AnnotationsAttribute("Annotations of the project."),
			"finalizers":   tfschema.StringList("With `resources-finalizer.argocd.argoproj.io`, a deletion by anyone else waits until no Application uses it."),
			"source_repos": tfschema.StringList("The repositories that its Applications may use, as globs. `!` in front excludes. Defaults to none."),
			"source_namespaces": tfschema.StringList(
				"The namespaces of the hub, besides Argo CD's own, whose Applications may use the project, as globs. Defaults to none."),
			"extra": tfschema.ExtraAttribute("the project's `spec`", "orphanedResources"),
			"wait_for": tfschema.DefaultedEnum("A project has no status, so there is nothing to wait for.",
				engine.WaitReady, engine.WaitReady, engine.WaitNone),
		},
		Blocks: tfschema.Blocks{
			"destination":                  projectDestinationBlock(),
			"cluster_resource_whitelist":   kindsBlock("The cluster-scoped kinds that its Applications may deploy. Without a block, none."),
			"cluster_resource_blacklist":   kindsBlock("Cluster-scoped kinds that they may not deploy, whatever the whitelist says."),
			"namespace_resource_whitelist": kindsBlock("The namespaced kinds that they may deploy. Without a block, all."),
			"namespace_resource_blacklist": kindsBlock("Namespaced kinds that they may not deploy, whatever the whitelist says."),
			"role":                         roleBlock(),
			"sync_window":                  syncWindowBlock(),
		},
		ValidateModel: func(m *projectModel) error { return m.project().CheckExtra() },
		Plan: func(_ context.Context, op *engine.Operation, p *engine.Planning[projectModel]) error {
			if !p.Known("name", "role") {
				return nil
			}
			project := p.Planned.project()
			if doubts := project.PolicyDoubts(); len(doubts) > 0 {
				op.Diags.AddWarning("A policy of project "+project.Name+" may have no effect", strings.Join(doubts, "\n\n")+
					"\n\nKubernetes stores such a policy, but up to version 3.2 Argo CD's API refuses to write a project that has one.")
			}
			return project.CheckRoles()
		},
	}, engine.Object[projectModel]{
		Conform:     argocd.ConformProject,
		AlsoCompare: argocd.CompareProjectRules,
		Await:       engine.AwaitNothing[projectModel],
	})
}

func projectDestinationBlock() schema.Block {
	return tfschema.ListBlock("Where its Applications may deploy. Each argument is a glob, and `!` in front excludes. Without a block, nowhere.",
		0, tfschema.Attributes{
			"server":    tfschema.OptionalString("A cluster's URL, such as the `server` of an `idp_argocd_bootstrap`."),
			"name":      tfschema.OptionalString("A cluster's name. With `server` too, a cluster needs to match only one of them."),
			"namespace": tfschema.OptionalString("A namespace there, or `*`. By default it admits only Applications whose destination names no namespace."),
		}, nil, tfschema.BlockSatisfies(func(a tfschema.Arguments) error {
			if a.Absent("server") && a.Absent("name") {
				return errors.New(`set server or name, either of which may be "*"`)
			}
			return nil
		}))
}

func kindsBlock(description string) schema.Block {
	return tfschema.ListBlock(description, 0, tfschema.Attributes{
		"group": tfschema.OptionalString("An API group, or `*`. Defaults to the core group."),
		"kind":  tfschema.RequiredString("A kind, or `*`."),
	}, nil)
}

func roleBlock() schema.Block {
	return tfschema.ListBlock("Rights within the project. A role's tokens are left to Argo CD, and last as long as the role.", 0, tfschema.Attributes{
		"name":        tfschema.RequiredString("The role's name."),
		"description": tfschema.OptionalString("What Argo CD shows beside the name."),
		"policies":    tfschema.StringList("Lines such as `p, proj:<project>:<role>, applications, sync, <project>/*, allow`."),
		"groups":      tfschema.StringList("The single sign-on groups that have the role."),
	}, nil)
}

func syncWindowBlock() schema.Block {
	return tfschema.ListBlock("A recurring time in which syncs are denied, or outside of which they are.", 0, tfschema.Attributes{
		"kind":         tfschema.RequiredEnum("An open `deny` window wins over an `allow` window.", argocd.WindowKinds...),
		"schedule":     tfschema.RequiredString("When it opens, as cron writes it: `0 22 * * 1-5`.", argocd.CheckSchedule),
		"duration":     tfschema.RequiredString("How long it stays open, such as `8h`.", tfschema.IsDuration),
		"time_zone":    tfschema.OptionalString("Such as `Europe/Berlin`. Defaults to UTC.", argocd.CheckTimeZone),
		"applications": tfschema.StringList("The Applications that it covers, as globs of their names."),
		"namespaces":   tfschema.StringList("It also covers Applications that deploy to these namespaces."),
		"clusters":     tfschema.StringList("It also covers Applications that deploy to these clusters, by name or URL."),
		"manual_sync":  tfschema.OptionalBool("Allow manual syncs while this window forbids automated ones."),
	}, nil, tfschema.BlockSatisfies(func(a tfschema.Arguments) error {
		if a.Absent("applications") && a.Absent("namespaces") && a.Absent("clusters") {
			return errors.New(`this window covers nothing: set applications, namespaces or clusters, such as applications = ["*"]`)
		}
		return nil
	}))
}
