package acceptance

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
	"github.com/idp-bridge/terraform-provider-idp/internal/spaces"
)

const (
	olderVersion = "2.1.6-up.1"
	newerVersion = "2.2.2-up.1"
)

func crossplane(version, channel string, paused bool) string {
	return fmt.Sprintf("crossplane {\n version = %q\n channel = %q\n paused = %t\n}\n", version, channel, paused)
}

// passesWithProof is for a run that must succeed with no warning.
func (r *running) passesWithProof() {
	r.w.Helper()
	if r.exits(0); strings.Contains(r.printed(), "Warning:") {
		r.w.Errorf("the run has warned:\n%s", r.printed())
	}
}

func TestPlaneChangeWaitsForItsRollout(t *testing.T) {
	t.Parallel()
	before := crossplane(olderVersion, "None", false)
	for name, c := range map[string]struct{ after, unseen, started string }{
		"an upgrade":     {crossplane(newerVersion, "None", false), "runs " + olderVersion + ", not " + newerVersion, "is rolling out " + newerVersion},
		"a class change": {before + `class = "small"`, `has the class`, `has the class`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.config(controlPlane(before + `wait_for = "healthy"`)).apply()
			w.behave(sandbox.Behaviour{RolloutStep: time.Hour})
			w.config(controlPlane(c.after)).interruptAt("apply", c.unseen).exits(1, "is not ready")

			// This run has nothing new to write.
			w.behave(sandbox.Behaviour{StuckRollout: true})
			run := w.startLogged("apply").await(c.started)
			run.stillWaiting()
			w.behave(sandbox.Behaviour{})
			run.passesWithProof()
			w.planIsEmpty()
		})
	}
}

func TestPlaneUpgradeByOthersHoldsAGate(t *testing.T) {
	w := newWorld(t)
	w.config(controlPlane(`wait_for = "healthy"`)).apply()
	w.discardState()
	firstAvailable := must(time.Parse(time.RFC3339, kube.String(w.get(platform.Host, w.prod()).Object, "status", "firstAvailableAt")))(t)
	time.Sleep(time.Until(firstAvailable.Add(time.Second))) // The API server's times are whole seconds.

	w.behave(sandbox.Behaviour{StuckRollout: true})
	w.edit(platform.Host, w.prod(), `{spec: {crossplane: {version: `+newerVersion+`}}}`)
	run := w.config(gate(target("spaces.upbound.io/v1beta1", "ControlPlane", "cluster = \"spaces\"\nname = \"prod\""), "2m")).
		startLogged("apply").await("is rolling out " + newerVersion)
	w.behave(sandbox.Behaviour{})
	run.passesWithProof()
}

func TestPlaneVersionsThatSpacesRefuses(t *testing.T) {
	w := newWorld(t)
	w.config(controlPlane(crossplane("1.18.5-up.1", "None", false))).fails("apply", "version 1.18.5-up.1 is not supported")
	w.behave(sandbox.Behaviour{Unsupported: true})
	w.config(controlPlane(crossplane("1.19.3-up.1", "None", false))).apply("does not support the Crossplane version", "has been retired")
	w.config(controlPlane(crossplane("2.0.8-up.4", "None", false))).fails("apply", "Upgrade to 1.20 first", "cannot go from 1.19.3-up.1")
	w.equal("the version", spaces.Version(w.get(platform.Host, w.prod())), "1.19.3-up.1")
}

// Each answer is in at least one row. All their combinations would take too long.
func TestPlaneUnderEachUnknown(t *testing.T) {
	t.Parallel()
	for name, unknowns := range map[string]sandbox.Unknowns{
		"the defaults": {},
		"a version is refused": {
			VersionWithChannel: sandbox.VersionRefused, WritesObservedGeneration: true, NotReadyWhilePaused: true,
		},
		"a version is replaced": {
			VersionWithChannel: sandbox.VersionReplaced, NotReadyWhilePaused: true, NoAggregatedDiscovery: true,
		},
		"only the generation shows an upgrade": {WritesObservedGeneration: true, NoAggregatedDiscovery: true, HidesCrossplane: true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.behave(sandbox.Behaviour{Unknowns: unknowns})
			w.commit(bootstrapFiles("one"))
			declare := func(version, channel string, paused bool) *world {
				return w.config(theMainJob(crossplane(version, channel, paused), ""))
			}
			switch declare(olderVersion, "Patch", false); unknowns.VersionWithChannel {
			case sandbox.VersionHonoured:
				w.apply("3 added")
			case sandbox.VersionReplaced:
				w.apply("3 added", "has chosen Crossplane "+sandbox.DefaultCrossplaneVersion)
			case sandbox.VersionRefused:
				w.fails("apply", "only with the channel None")
				declare(olderVersion, "None", false).apply("3 added")
			}
			w.equal("the deployed value", w.deployed(), "one")
			w.planIsEmpty()

			w.behave(sandbox.Behaviour{Unknowns: unknowns, StuckRollout: true})
			pending := "is rolling out"
			if unknowns.WritesObservedGeneration {
				pending = "status is about generation"
			}
			upgrade := declare(newerVersion, "None", false).startLogged("apply").await(pending)
			upgrade.stillWaiting()
			w.behave(sandbox.Behaviour{Unknowns: unknowns})
			if unknowns.HidesCrossplane {
				upgrade.exits(0, "Some objects could not be checked", "The Crossplane version of ControlPlane GROUP/prod")
			} else {
				upgrade.passesWithProof()
			}

			declare(newerVersion, "None", true).start("apply").passesWithProof()
			w.contains(fmt.Sprint(w.get(platform.Host, w.prod()).Object["status"]), "reason:Paused")
			w.run("destroy")
			w.expectExists(platform.Host, w.prod(), false)
		})
	}
}

func TestPlaneAdministratorHasOnlyItsDocumentedRights(t *testing.T) {
	w := newWorld(t)
	w.config(controlPlane("")+anyObject("web", deploymentYAML, "cluster = spaces_control_plane.prod.id\nfailure_grace = \"0s\"")).
		fails("apply", `"deployments"`, "forbidden")

	const account = "credentials {\n source = \"service_account\"\n service_account_name = \"GROUP\"\n}\n"
	w.config(controlPlane("") + bootstrap(account)).planHas("may not accept a service account's token")
	w.put(plane, `{apiVersion: v1, kind: ServiceAccount, metadata: {name: own, namespace: GROUP}}`)
	token := must(plane.ServiceAccountToken(t.Context(), w.group, "own"))(t)
	w.provider += fmt.Sprintf("cluster {\n name = \"inside\"\n config_path = %q\n}\n",
		w.file("inside.kubeconfig", platform.Kubeconfig(platform.Spaces.Endpoint(w.group+"/prod"), token, "")))
	w.config(controlPlane("")+gate(target("v1", "ConfigMap", "cluster = \"inside\"\nname = \"a\"")+`failure_grace = "0s"`, "2m")).
		fails("apply", "Unauthorized")
}

func TestPlaneThatWasRestoredIsImportedAndUpdated(t *testing.T) {
	w := newWorld(t)
	w.put(platform.Host, completedBackup)
	// Upbound's own example leaves out the source's apiGroup.
	w.put(platform.Host, `{apiVersion: spaces.upbound.io/v1beta1, kind: ControlPlane, metadata: {name: prod, namespace: GROUP},
  spec: {crossplane: {}, restore: {source: {kind: Backup, name: nightly}}}}`)
	const restored = "restore_from { name = \"nightly\" }\n"
	w.config(controlPlane(restored)).run("import", "spaces_control_plane.prod", "GROUP/prod")
	w.config(controlPlane(restored + `labels = { a = "1" }`)).apply("0 added, 1 changed, 0 destroyed")
	w.planIsEmpty()
}
