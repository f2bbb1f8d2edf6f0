package acceptance

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

// The shared plane is the Fleet manager here, which the provider reaches as "kubernetes".

// runFleet starts the stand-in for this world's namespace.
func (w *world) runFleet() {
	lastError := make(chan error)
	go func() { lastError <- plane.RunFleet(w.Context(), w.group) }()
	w.Cleanup(func() {
		if err := <-lastError; w.Failed() {
			w.Log("the last error of Fleet's stand-in:", err)
		}
	})
}

// reachEdge gives the provider a cluster block named edge, whose Secret holds a kubeconfig for the host.
func (w *world) reachEdge(server, token string) {
	w.Helper()
	w.putSecret(plane, "edge-connection", fmt.Sprintf("kubeconfig: %q", platform.Kubeconfig(server, token, "")))
	if !strings.Contains(w.provider, "edge-connection") {
		w.provider += "cluster {\n name = \"edge\"\n from_secret {\n namespace = \"GROUP\"\n name = \"edge-connection\"\n }\n}\n"
	}
}

func fleetCluster(arguments string) string {
	return `resource "idp_fleet_cluster" "this" {
	  namespace = "GROUP"
	  name      = "prod"
	  labels    = { env = "prod" }
	  ` + arguments + "\n}\n"
}

func TestFleet(t *testing.T) {
	w := newWorld(t)
	w.runFleet()
	w.reachEdge(platform.Host.URL, platform.Host.Token)
	w.commit(bootstrapFiles("one"))
	w.file("password", sandbox.Marker+"1")
	declare := func(branch, target, more string) *world {
		return w.config(fleetCluster(`cluster = "edge"`)+`
		resource "idp_fleet_git_repo" "this" {
		  namespace        = idp_fleet_cluster.this.namespace
		  name             = "apps"
		  repo_url         = "REPO"
		  branch           = %q
		  polling_interval = "20s"
		  target_namespace = "GROUP"
		  target { %s }
		  correct_drift {}
		  credentials {
		    username    = "git"
		    password_wo = file("password")
		  }
		  %s
		}
		output "commit" { value = idp_fleet_git_repo.this.commit }`, branch, target, more)
	}
	declare("master", `cluster_selector = "env=prod"`, `failure_grace = "0s"`).fails("apply", "GitRepo GROUP/apps failed", "commit not found for branch: master")
	// Fleet calls this Ready.
	declare("main", `cluster_selector = "env=none"`, "").interruptAt("apply", "0 of 0 deployments ready").exits(1, "0 of 0 deployments ready")
	declare("main", "all_clusters = true", "").apply("1 added")
	w.planIsEmpty()

	commit := w.commit(bootstrapFiles("two"))
	w.reachEdge(w.toHost.URL, platform.Host.Token)
	w.eventually("Fleet has fetched the commit", func() bool {
		return kube.String(w.get(plane, kinds.GitRepo.Named(w.group, "apps")).Object, "status", "commit") == commit
	})
	w.file("password", sandbox.Marker+"2")
	w.apply("0 added, 2 changed")
	w.equal("the commit", w.output("commit"), commit)
	w.equal("the workload", w.valueIn(platform.Host, "settings"), "two")
	password, kubeconfig := kube.Secret.Named(w.group, "apps-basic-auth"), kube.Secret.Named(w.group, "prod-fleet-kubeconfig")
	w.equal("the password", kube.SecretValue(w.get(plane, password), "password"), sandbox.Marker+"2")
	w.contains(kube.SecretValue(w.get(plane, kubeconfig), "value"), w.toHost.URL)

	cluster := kinds.FleetCluster.Named(w.group, "prod")
	w.edit(plane, cluster, `{spec: {paused: true}}`)
	w.apply("0 added, 1 changed")
	w.equal("the id that Fleet wrote", kube.String(w.get(plane, cluster).Object, "spec", "clientID"), string(w.get(plane, cluster).GetUID()))

	w.importsWithGeneratedConfig("idp_fleet_cluster GROUP/prod", "idp_fleet_git_repo GROUP/apps")
	w.config(`resource "idp_fleet_cluster" "other" {
	  name    = "x"
	  cluster = "spaces"
	}`).fails("plan", "the run's own, which Fleet must not get")
}

func TestFleetWarnsOfAPlane(t *testing.T) {
	w := newWorld(t)
	w.config(controlPlane("") + fleetCluster("cluster = spaces_control_plane.prod.id\nwait_for = \"none\"")).apply("2 added")
	token := w.rotate()
	w.apply("0 added, 1 changed", "Fleet probably cannot install its agent in control plane GROUP/prod")
	w.contains(kube.SecretValue(w.get(plane, kube.Secret.Named(w.group, "prod-fleet-kubeconfig")), "value"), token)
	w.start("plan", "-replace=spaces_control_plane.prod").exits(0, "idp_fleet_cluster.this must be replaced")
}

func TestFleetClusterWaitsForALateConnectionSecret(t *testing.T) {
	w := newWorld(t)
	w.runFleet()
	w.behave(sandbox.Behaviour{SecretAfter: 5 * time.Second})
	w.config(controlPlane(`wait_for = "none"`) + fleetCluster("cluster = spaces_control_plane.prod.id\nwait_for = \"none\"")).apply("2 added")
	w.expectExists(plane, kube.Secret.Named(w.group, "prod-fleet-kubeconfig"), true)
}

func TestFleetImportNeedsRights(t *testing.T) {
	w := newWorld(t)
	w.runFleet()
	w.put(platform.Host, `{apiVersion: v1, kind: ServiceAccount, metadata: {name: limited, namespace: GROUP}}`)
	w.reachEdge(platform.Host.URL, must(platform.Host.ServiceAccountToken(t.Context(), w.group, "limited"))(w))
	w.config(fleetCluster("cluster = \"edge\"\nfailure_grace = \"3s\"")).fails("apply", "Cluster GROUP/prod failed", "priorityclasses")
	w.reachEdge(platform.Host.URL, platform.Host.Token)
	w.config(fleetCluster(`cluster = "edge"`)).apply("1 added")
}

func TestFleetClusterIsReplaced(t *testing.T) {
	w := newWorld(t)
	w.runFleet()
	w.reachEdge(platform.Host.URL, platform.Host.Token)
	const arguments = "cluster = \"edge\"\ntimeouts { create = \"1m\" }\n"
	w.config(fleetCluster(arguments)).apply("1 added")
	w.start("apply", "-replace=idp_fleet_cluster.this").exits(0, "1 added, 0 changed, 1 destroyed")

	w.config(fleetCluster(arguments + `agent_namespace = "agents"`)).apply("1 changed")
	agent := kube.Map(w.get(plane, kinds.FleetCluster.Named(w.group, "prod")).Object, "status", "agent")
	w.equal("the namespace of the agent", agent["namespace"], "agents")
	w.equal("whether it has checked in", agent["lastSeen"] != nil, true)
}

func TestFleetSecretsGoWithTheirObjects(t *testing.T) {
	w := newWorld(t)
	const config = `resource "idp_fleet_git_repo" "this" {
	  namespace = "GROUP"
	  name      = "apps"
	  repo_url  = "git@example.com:apps"
	  wait_for  = "none"
	  credentials {
	    %s
	  }
	}`
	w.file("key", "-----BEGIN KEY-----\n"+sandbox.Marker+"\n-----END KEY-----")
	w.config(config, "username = \"git\"\npassword_wo = file(\"key\")").apply()
	w.config(config, `ssh_private_key_wo = file("key")`).apply("1 changed")
	w.expectExists(plane, kube.Secret.Named(w.group, "apps-basic-auth"), false)
	w.expectExists(plane, kube.Secret.Named(w.group, "apps-ssh-auth"), true)
	w.run("destroy")
	w.expectExists(plane, kube.Secret.Named(w.group, "apps-ssh-auth"), false)
}
