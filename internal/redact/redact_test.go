package redact

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
)

func TestCredentialsInURLsAreHidden(t *testing.T) {
	const hidden = "https://REDACTED@git.example.com/a"
	for name, c := range map[string]struct{ url, want string }{
		"a password":                         {"https://ann:pw@git.example.com/a", hidden},
		"a password with a slash":            {"https://ann:p/w@git.example.com/a", hidden},
		"one that starts as a port would":    {"https://ann:12/w@git.example.com/a", hidden},
		"a password with a percent sign":     {"https://ann:p%zw@git.example.com/a", hidden},
		"a password with an @":               {"https://ann:p@w@git.example.com/a", hidden},
		"a password with an @ and a slash":   {"https://ann:p@w/d@git.example.com/a", hidden},
		"a password with ? and #":            {"https://ann:p?w#d@git.example.com/a", hidden},
		"an email address as the user":       {"https://ann@example.com:pw@git.example.com/a", hidden},
		"a token with an empty password":     {"https://token:@git.example.com/a", hidden},
		"a password with no user":            {"redis://:pw@cache:6379", "redis://REDACTED@cache:6379"},
		"GitLab's token as the user":         {"https://glpat-0123456789abcdefghij@git.example.com/a", hidden},
		"GitHub's token as the user":         {"https://ghp_0123456789@git.example.com/a", hidden},
		"a long user, which is a token":      {"https://" + strings.Repeat("0a", 20) + "@git.example.com/a", hidden},
		"no scheme":                          {"ann:pw@git.example.com/a", "REDACTED@git.example.com/a"},
		"no scheme, and a token":             {"ghp_0123456789@git.example.com/a", "REDACTED@git.example.com/a"},
		"a proxy with no scheme":             {"ann:pw@10.0.0.1:3128", "REDACTED@10.0.0.1:3128"},
		"a password over SSH":                {"ssh://git:pw@git.example.com/a", "ssh://REDACTED@git.example.com/a"},
		"a revision after the path":          {"https://ann:pw@git.example.com/a@v1", hidden + "@v1"},
		"a token in the query":               {"https://example.com/a?ref=x&private_token=t0k", "https://example.com/a?ref=x&private_token=REDACTED"},
		"a URL in the path of an API's call": {"/repositories/https%3A%2F%2Fann%3Apw%40host%2Fa", "/repositories/https%3A%2F%2FREDACTED%40host%2Fa"},
	} {
		t.Run(name, func(t *testing.T) {
			got := []string{URL(c.url), URL(c.want), Text(`cloning "` + c.url + `": denied`), Text("at " + c.url + " by bob@example.com")}
			want := []string{c.want, c.want, `cloning "` + c.want + `": denied`, "at " + c.want + " by bob@example.com"}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestURLsWithNoCredentialStay(t *testing.T) {
	for _, url := range []string{
		"git@git.example.com:team/a.git", "git@git.example.com:team/a@v1", "ssh://git@git.example.com:22/a", "git@host:a",
		"ssh://" + strings.Repeat("A", 40) + "@git.example.com/a", strings.Repeat("a", 40) + "@vs-ssh.visualstudio.com:v3/a",
		"https://org@dev.azure.com/org/project/_git/a", "https://ann@bitbucket.org/team/a.git",
		"https://an-organisation-with-a-very-long-name@dev.azure.com/an-organisation-with-a-very-long-name/p/_git/a",
		"https://git.example.com:8443/a@v1", "http://gitea:3000/a@v1.2/b", "https://[::1]:8443/a@v1", "https://example.com/@scope/a",
		"oci://registry:5000/chart@sha256:0a", "registry.example.com:5000/chart@sha256:0a", "https://example.com/a?ref=main",
		"https://{{ .user }}:{{ .token }}@git.example.com/a", "https://{{.host}}:{{.port}}/a@v1", "postgres://app:$(PASSWORD)@db/app",
		"https://example.com/x?token=$(TOKEN)", "s3://u:$S3_SECRET@example.com/a", "https://u:${PASS:-}@example.com/a", "redis://:@redis:6379",
	} {
		if diff := cmp.Diff([]string{url, url}, []string{URL(url), Text(url)}); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func TestTextThatOnlyLooksLikeAURLStays(t *testing.T) {
	for _, text := range []string{
		"oidc:ann@example.com", `User "oidc:ann@example.com" cannot get`, "mailto:ann@example.com", "nginx:1.27@sha256:0a",
		"arn:aws:sts::1:assumed-role/admin/ann@example.com/x", `{"url":"https://example.com:x","by":"ann@example.com"}`,
		"main@sha1:0a", "50% done?",
	} {
		if got := Text(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestNoPasswordSurvivesInAURLField(t *testing.T) {
	const alphabet = `aZ09/%@:?#&=+'" \.-_{}$`
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		noise := func() (text string) {
			for range random.IntN(4) {
				text += string(alphabet[random.IntN(len(alphabet))])
			}
			return text
		}
		url := []string{"https://", ""}[random.IntN(2)] + "ann:p" + noise() + "Secret" + noise() + "@git.example.com/a"
		if got := URL(url); strings.Contains(got, "Secret") {
			t.Fatalf("%q became %q", url, got)
		}
	}
}

func TestDriftKeepsOnlyTheUsersOwnCredentials(t *testing.T) {
	object := func(fields string) *kube.Object { return kubetest.Parse(t, "{apiVersion: v1, "+fields+"}") }
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	for name, c := range map[string]struct{ declared, live, want string }{
		"one in a list": {
			`spec: {sources: [{repoURL: "https://h/a"}]}`, `spec: {sources: [{repoURL: "u:p w@h"}]}`, `spec: {sources: [{repoURL: "REDACTED@h"}]}`},
		"the user's own beside another": {
			`data: {a: "x://me:mine@h"}`, `data: {a: "x://me:mine@h,x://u:p@h"}`, `data: {a: "x://me:mine@h,x://REDACTED@h"}`},
		"one in a Secret's data": {
			"kind: Secret, data: {proxy: " + encode("h:1") + "}", "kind: Secret, data: {proxy: " + encode("u:p@h:1") + "}",
			"kind: Secret, data: {proxy: " + encode("REDACTED@h:1") + "}"},
		"a token as a repository's username": {
			"kind: Secret, data: {username: " + encode("git") + "}", "kind: Secret, data: {username: " + encode("ghp_0123456789") + "}",
			"kind: Secret, data: {username: " + encode("REDACTED") + "}"},
		"a copy of a Secret in a declared annotation": {
			`metadata: {annotations: {a: b}}`, `metadata: {annotations: {a: "{kind: Secret, data: {}}"}}`, `metadata: {annotations: {a: REDACTED}}`},
	} {
		t.Run(name, func(t *testing.T) {
			hidden := Drift(object(c.declared), object(c.live), object(c.live))
			if diff := cmp.Diff(object(c.want), hidden); diff != "" {
				t.Errorf("hidden (-want +got):\n%s", diff)
			}
			if diff := cmp.Diff(object(c.live), Restore(hidden, object(c.live))); diff != "" {
				t.Errorf("restored (-want +got):\n%s", diff)
			}
		})
	}
}

func TestCopiesOfASecretAreDropped(t *testing.T) {
	const copied = `{"apiVersion":"v1","kind":"Secret","stringData":{"password":"an older one"}}`
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	if _, err := writer.Write([]byte(copied)); err != nil || writer.Close() != nil {
		t.Fatal("cannot compress")
	}
	secret := kube.Secret.Named("argocd", "a").New()
	kube.SetSecretValue(secret, "name", "production")
	kube.SetSecretValue(secret, "password", "open sesame")
	kept := map[string]string{"cluster_name": "production", "note": "kind: Secret", "example.com/last-applied-by": "ann"}
	secret.SetAnnotations(kept)
	for key, value := range map[string]string{
		kube.LastAppliedAnnotation: "?", "kapp.k14s.io/original": "?", "objectset.rio.cattle.io/applied": "?", "banzaicloud.com/last-applied": "?",
		"json": copied, "yaml": "kind: Secret\ndata:\n  a: Yg==\n", "base64": base64.StdEncoding.EncodeToString([]byte(copied)),
		"gzip": base64.RawStdEncoding.EncodeToString(zipped.Bytes()), "value": "was open sesame",
		"encoded-value": "password=" + kube.String(secret.Object, "data", "password"),
	} {
		kube.Annotate(secret, key, value)
	}
	if diff := cmp.Diff(kept, WithoutCopies(secret).GetAnnotations()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestASecretParameterIsHiddenAfterAnySeparator(t *testing.T) {
	for _, text := range []string{`{"j":"https://db.example.com/a?user=bob\u0026password=%s"}`, "jdbc:sqlserver://db;user=bob;password=%s;ssl=1"} {
		if got, want := Text(fmt.Sprintf(text, "Hunter2")), fmt.Sprintf(text, Placeholder); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
