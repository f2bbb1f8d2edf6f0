package acceptance

import (
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

// The shared plane is the Fleet manager here, which the provider reaches as "kubernetes".

func TestFleet(t *testing.T) {
	w := newWorld(t)
	go plane.RunFleet(t.Context(), w.group)
	w.commit(bootstrapFiles("one"))
	w.file("password", sandbox.Marker+"1")
	declare := func(branch, target, more string) *world {
		return w.config(controlPlane("")+`
		resource "idp_fleet_cluster" "this" {
		  namespace = "GROUP"
		  name      = "prod"
		  cluster   = spaces_control_plane.prod.id
		  labels    = { env = "prod" }
		}
		resource "idp_fleet_git_repo" "this" {
		  namespace        = idp_fleet_cluster.this.namespace
		  name             = "apps"
		  repo_url         = "REPO"
		  branch           = %q
		  polling_interval = "1m"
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
	declare("master", `cluster_selector = "env=prod"`, `failure_grace = "0s"`).fails("apply", "GitRepo GROUP/apps failed", "couldn't find remote ref")
	// Fleet calls this Ready.
	declare("main", `cluster_selector = "env=none"`, "").interruptAt("apply", "0 of 0 deployments ready").exits(1, "0 of 0 deployments ready")
	declare("main", "all_clusters = true", "").apply("1 added")
	w.planIsEmpty()

	commit, token := w.commit(bootstrapFiles("two")), w.rotate()
	w.eventually("Fleet has fetched the commit", func() bool {
		return kube.String(w.get(plane, kinds.GitRepo.Named(w.group, "apps")).Object, "status", "commit") == commit
	})
	w.file("password", sandbox.Marker+"2")
	w.apply("0 added, 2 changed")
	w.equal("the commit", w.output("commit"), commit)
	password, kubeconfig := kube.Secret.Named(w.group, "apps-basic-auth"), kube.Secret.Named(w.group, "prod-fleet-kubeconfig")
	w.equal("the password", kube.SecretValue(w.get(plane, password), "password"), sandbox.Marker+"2")
	w.contains(kube.SecretValue(w.get(plane, kubeconfig), "value"), token)

	cluster := kinds.FleetCluster.Named(w.group, "prod")
	w.edit(plane, cluster, `{spec: {paused: true}}`)
	w.apply("0 added, 1 changed")
	w.equal("the id that Fleet wrote", kube.String(w.get(plane, cluster).Object, "spec", "clientID"), string(w.get(plane, cluster).GetUID()))

	w.start("plan", "-replace=spaces_control_plane.prod").exits(0, "idp_fleet_cluster.this must be replaced")

	w.importsWithGeneratedConfig("idp_fleet_cluster GROUP/prod", "idp_fleet_git_repo GROUP/apps", "spaces_control_plane GROUP/prod")
	w.config(`resource "idp_fleet_cluster" "other" {
	  name    = "x"
	  cluster = "spaces"
	}`).fails("plan", "the run's own, which Fleet must not get")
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
