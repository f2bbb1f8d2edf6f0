package acceptance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

const gitLogin = "username: git, password: " + sandbox.Marker

// privateRepository serves the world's repository at a URL of its own, to any password that starts with the marker.
func (w *world) privateRepository() string {
	w.Helper()
	return must(w.repo().ServeHTTPS(w.Context(), func(_, given string) bool { return strings.HasPrefix(given, sandbox.Marker) }))(w)
}

func repositorySecretYAML(name, secretType, url, data string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: %s, namespace: argocd, labels: {%s: %s}}, stringData: {url: %q, %s}}`,
		name, kinds.SecretTypeLabel, secretType, url, data)
}

func restTemplateName(url string) string {
	return argocd.Repository{URL: url, Template: true}.RESTName()
}

// repositoriesAt returns the values of keys in each of the hub's Secrets for url. Argo CD's API deletes
// a Secret that it did not make by removing its label, so only those with the label count.
func (w *world) repositoriesAt(url string, keys ...string) (values []any) {
	w.Helper()
	labelled := kube.Query{Type: kube.Secret, Namespace: sandbox.ArgoCDNamespace, Labels: kinds.SecretTypeLabel}
	secrets, _, err := platform.Hub.List(w.Context(), labelled)
	w.ok(err)
	for _, secret := range secrets {
		if kube.SecretValue(secret, "url") == url {
			values = append(values, kube.MapSlice(keys, func(key string) any { return kube.SecretValue(secret, key) })...)
		}
	}
	return values
}

const (
	repositoryAt       = "resource \"idp_argocd_repository\" \"this\" {\n url = %q\n %s\n}\n"
	importedRepository = repositoryAt + "import {\n to = idp_argocd_repository.this\n id = \"GROUP\"\n}"
	rotatedPassword    = "username = \"git\"\npassword_wo = file(\"git-password\")\n"
)

func TestMoveOfARepositoryKeepsWhatHasNoArgument(t *testing.T) {
	overBothTransports(t, func(w *world) {
		w.commit(bootstrapFiles("one"))
		url := w.privateRepository()
		w.file("git-password", sandbox.Marker+"2")
		before := w.foreignObjects(
			repositorySecretYAML("GROUP", "repository", url, `name: Team charts, noProxy: internal, forceHttpBasicAuth: "true", `+gitLogin),
			// It has the same URL and the same name, and is another repository.
			repositorySecretYAML("GROUP-other", "repository", url, "name: Team charts, project: GROUP, "+gitLogin),
		)
		w.foreignState("argocd_repository", kube.Fields{"repo": url, "name": "Team charts", "username": "git", "password": sandbox.Marker})
		declare := func(arguments string) *world {
			return w.config(repositoryAt+moved, url, arguments, "argocd_repository", "idp_argocd_repository.this")
		}
		declare(`name = "charts"`).fails("plan", "would delete the moved repository", "project = null")
		declare(`username = "git"`).apply("moved from", "0 added, 1 changed, 0 destroyed")
		w.planIsEmpty()
		keys := []string{"name", "noProxy", "forceHttpBasicAuth", "username", "password", "insecure"}
		other := []any{"Team charts", "", "", "git", sandbox.Marker, ""}
		expect := func(password, insecure string) {
			w.Helper()
			w.equal("the Secrets", w.repositoriesAt(url, keys...),
				append([]any{"Team charts", "internal", "true", "git", password, insecure}, other...))
		}
		expect(sandbox.Marker, "")

		declare("username = \"git\"\ninsecure = true")
		if w.rest {
			w.fails("plan", "would erase any credential")
		} else {
			w.apply("1 changed")
			expect(sandbox.Marker, "true")
		}
		declare(rotatedPassword + "insecure = true").apply("1 changed")
		expect(sandbox.Marker+"2", "true")
		w.planIsEmpty()

		w.run("destroy")
		w.expectExists(platform.Hub, kube.RefOf(before[0]), false)
		w.equal("the Secrets", w.repositoriesAt(url, keys...), other)
	})
}

func TestMoveOfACredentialTemplate(t *testing.T) {
	overBothTransports(t, func(w *world) {
		url := w.privateRepository()
		w.file("git-password", sandbox.Marker+"2")
		w.foreignObjects(
			repositorySecretYAML("GROUP", "repo-creds", url+"/team", "type: helm, "+gitLogin),
			repositorySecretYAML("GROUP-wider", "repo-creds", url, gitLogin),
		)
		w.foreignState("argocd_repository_credentials", kube.Fields{"url": url + "/team", "password": sandbox.Marker})
		declare := func(arguments string) *world {
			return w.config(repositoryAt+moved, url+"/team", "credential_template = true\ntype = \"helm\"\n"+arguments,
				"argocd_repository_credentials", "idp_argocd_repository.this")
		}
		declare(`username = "git"`).apply("moved from", "0 added, 1 changed, 0 destroyed")
		w.planIsEmpty()
		w.equal("the template", w.repositoriesAt(url+"/team", "type", "password"), []any{"helm", sandbox.Marker})

		declare(rotatedPassword + `credentials_version = "2"`).apply("1 changed")
		w.planIsEmpty()
		w.equal("the template", w.repositoriesAt(url+"/team", "type", "password"), []any{"helm", sandbox.Marker + "2"})

		w.run("destroy")
		w.equal("the template", w.repositoriesAt(url+"/team", "type"), []any{})
		w.config(repositoryAt, url+"/team", "credential_template = true\n"+rotatedPassword).apply("1 added")
		w.equal("the new template", w.repositoriesAt(url+"/team", "password"), []any{sandbox.Marker + "2"})
		w.run("destroy")
		w.equal("the template of the shorter prefix", w.repositoriesAt(url, "password"), []any{sandbox.Marker})
	})
}

func TestAnUpdateOverRESTKeepsARepositoryOnItsTemplate(t *testing.T) {
	w := newWorld(t)
	w.useREST("")
	w.commit(bootstrapFiles("one"))
	url := w.privateRepository()
	w.foreignObjects(
		repositorySecretYAML("GROUP", "repository", url, "name: GROUP"),
		repositorySecretYAML("GROUP-all", "repo-creds", url, `forceHttpBasicAuth: "true", `+gitLogin),
	)
	w.config(importedRepository, url, "insecure = true").apply("erases any Google service account key", "1 imported, 0 added, 1 changed")
	w.equal("the repository, then the template", w.repositoriesAt(url, "insecure", "username", "forceHttpBasicAuth"),
		[]any{"true", "", "", "", "git", "true"})
}

func TestImportKeepsACredentialThatAnotherWorkspaceWrote(t *testing.T) {
	w := newWorld(t)
	url := w.privateRepository()
	w.file("git-password", sandbox.Marker)
	w.file("key", "-----BEGIN PRIVATE KEY-----\n"+sandbox.Marker+"\n-----END PRIVATE KEY-----\n")
	w.config(repositoryAt, url, rotatedPassword+`name = "GROUP"`).apply()
	w.discardState()
	w.config(importedRepository, url, "username = \"git\"\ninsecure = true").apply("1 imported, 0 added, 1 changed")
	w.equal("the repository", w.repositoriesAt(url, "insecure", "password"), []any{"true", sandbox.Marker})
	w.planIsEmpty()

	const app = "github_app {\n id = 1\n installation_id = 2\n enterprise_base_url = %q\n private_key_wo = file(\"key\")\n}"
	w.config(repositoryAt, url, fmt.Sprintf(app, url)).planHas("will not use the configured credential", "also holds a password")
	w.run("destroy")
}
