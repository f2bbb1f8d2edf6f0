package acceptance

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

func TestRepositoryCredentials(t *testing.T) {
	overBothTransports(t, func(w *world) {
		w.commit(map[string]string{"app/a.yaml": configMapYAML("a", "private")})
		var password atomic.Value
		password.Store(sandbox.Marker + "1")
		url := must(w.repo().ServeHTTPS(w.Context(), func(_, given string) bool { return given == password.Load() }))(w)
		const repository = `resource "idp_argocd_repository" "this" {
		  name                = "GROUP"
		  url                 = %q
		  username            = "git"
		  password_wo         = file("git-password")
		  credentials_version = %q
		}`
		config := repository + hubApplication(automated+`annotations = { write = idp_argocd_repository.this.write_id }`,
			`path = "app"`+"\nrepo_url = idp_argocd_repository.this.url")
		w.file("git-password", sandbox.Marker+"wrong")
		const refused = "authentication required"
		w.config(config, url, "1")
		if w.rest {
			w.fails("apply", refused) // Argo CD's API tries the password before it stores it, so no wait begins.
		} else {
			w.interruptAt("apply", refused).exits(1, refused)
		}

		w.file("git-password", sandbox.Marker+"1\n")
		w.apply()
		w.equal("the deployed value", w.onHub("a"), "private")
		w.planIsEmpty()

		password.Store(sandbox.Marker + "2")
		w.file("git-password", sandbox.Marker+"2")
		w.commit(map[string]string{"app/a.yaml": configMapYAML("a", "rotated")})
		version := map[bool]string{true: "2", false: "1"}[w.rest]
		w.config(config, url, version).apply("0 added, 2 changed, 0 destroyed")
		w.equal("the deployed value", w.onHub("a"), "rotated")

		w.config(config+strings.NewReplacer(`"this"`, `"again"`, "GROUP", "GROUP-again").Replace(repository), url, version, url, version).fails("apply", "The hub already has")
		w.config(config, url, version).run("destroy")
		w.config(`import {
		  to = idp_argocd_repository.this
		  id = "GROUP"
		}
		`+repository, url, version).fails("plan", "Cannot import non-existent")
	})
}

func TestRepositorySSHAndGitHubApp(t *testing.T) {
	w := newWorld(t)
	const key = "-----BEGIN PRIVATE KEY-----\n" + sandbox.Marker + "\n-----END PRIVATE KEY-----\n"
	w.file("key", strings.ReplaceAll(strings.TrimSpace(key), "\n", "\r\n"))
	const config = `resource "idp_argocd_repository" "this" {
	  name                = "GROUP"
	  url                 = "git@GROUP.example.com:team"
	  credential_template = true
	  %s
	}
	output "manifest" { value = idp_argocd_repository.this.manifest }`
	ref := kube.Secret.Named("argocd", w.group)
	w.config(config, `ssh_private_key_wo = file("key")`).apply()
	w.equal("the key", kube.SecretValue(w.get(platform.Hub, ref), "sshPrivateKey"), key)
	w.equal("whether the manifest has data", strings.Contains(fmt.Sprint(w.output("manifest")), "\ndata"), false)

	const app = "github_app {\n id = 1\n installation_id = 2\n private_key_wo = file(\"key\")\n}"
	w.config(config, app).apply("1 changed")
	secret := w.get(platform.Hub, ref)
	w.equal("the credentials", []string{kube.SecretValue(secret, "sshPrivateKey"), kube.SecretValue(secret, "githubAppInstallationID"), kube.SecretValue(secret, "githubAppPrivateKey")}, []string{"", "2", key})

	w.discardState()
	w.config(config+"\nimport {\n to = idp_argocd_repository.this\n id = \"GROUP\"\n}", app).apply("1 imported, 0 added, 0 changed")
}
