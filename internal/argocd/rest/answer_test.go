package rest

import (
	"context"
	"encoding/base64"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

const (
	edgeServer = "https://edge.example.com"
	chartsURL  = "https://git.example.com/charts"
)

var (
	setRef        = kinds.ApplicationSet.Named("argocd", "web")
	edgeRef       = kube.Secret.Named("argocd", argocd.RESTSecretName(edgeServer))
	repositoryRef = kube.Secret.Named("argocd", argocd.Repository{URL: chartsURL}.RESTName())
	noEntries     = ok(`{"metadata":{},"items":null}`)
	edgeList      = ok(`{"metadata":{},"items":[{"server":"` + edgeServer + `","name":"edge"}]}`)
)

func secretOf(ref kube.Ref, secretType string, values map[string]string) *kube.Object {
	secret := ref.New()
	secret.SetLabels(map[string]string{kinds.SecretTypeLabel: secretType})
	for key, value := range values {
		kube.SetSecretValue(secret, key, value)
	}
	return secret
}

func edgeSecret() *kube.Object {
	return secretOf(edgeRef, "cluster", map[string]string{"server": edgeServer, "name": "edge", "config": `{"bearerToken":"marker"}`})
}

func repositorySecret() *kube.Object {
	return secretOf(repositoryRef, argocd.RepositoryType, map[string]string{
		"url": chartsURL, "name": "charts", "password": "marker", "insecure": "true", "githubAppID": "12",
	})
}

type request func(context.Context, *Client) error

func errorOf[T any](_ T, err error) error { return err }

func getting(ref kube.Ref) request {
	return func(ctx context.Context, c *Client) error { return errorOf(c.Get(ctx, ref)) }
}

func creating(obj *kube.Object) request {
	return func(ctx context.Context, c *Client) error { return errorOf(c.Create(ctx, obj)) }
}

func listing(query kube.Query) request {
	return func(ctx context.Context, c *Client) error {
		_, _, err := c.List(ctx, query)
		return err
	}
}

func TestAGatewaysAnswerProvesNothing(t *testing.T) {
	requests := map[string]request{
		"get an Application": getting(appRef), "get a set": getting(setRef),
		"get a cluster": getting(edgeRef), "get a repository": getting(repositoryRef),
		"list Applications": listing(kube.Query{Type: kinds.Application}), "list sets": listing(kube.Query{Type: kinds.ApplicationSet}),
		"list clusters":         listing(kinds.ClusterSecrets("argocd")),
		"create an Application": creating(appRef.New()), "create a set": creating(setRef.New()),
		"create a cluster": creating(edgeSecret()), "create a repository": creating(repositorySecret()),
		"can-i":   func(ctx context.Context, c *Client) error { return errorOf(c.Allowed(ctx, "get", "", "clusters", "")) },
		"version": func(ctx context.Context, c *Client) error { return errorOf(c.Version(ctx)) },
	}
	for answer, response := range map[string]response{
		"an empty object":           ok(`{}`),
		"null":                      ok(`null`),
		"a bare empty list":         ok(`{"items":null}`),
		"a list of another kind":    ok(`{"kind":"PodList","metadata":{"resourceVersion":"7"},"items":[]}`),
		"a list of something else":  ok(`{"metadata":{"resourceVersion":"7"},"items":[{"id":1}]}`),
		"a Status":                  ok(`{"kind":"Status","metadata":{},"status":"Success"}`),
		"another name":              ok(`{"metadata":{"name":"other","namespace":"argocd"}}`),
		"another kind":              ok(`{"kind":"Pod","metadata":{"name":"web","namespace":"argocd"}}`),
		"a web page":                ok("<html>"),
		"a web page with a 403":     {403, "<html>"},
		"a 404 with only a message": {404, `{"message":"\"web\" not found"}`},
		"a gRPC gateway's 404":      grpcError(404, 5, "Not Found"),
		"a 404 for another object":  grpcError(404, 5, `appproject.argoproj.io "team" not found`),
	} {
		for name, send := range requests {
			t.Run(answer+"/"+name, func(t *testing.T) {
				if err := send(t.Context(), clientFor(t, withToken, response.write)); kube.Classify(err) != kube.Transient {
					t.Errorf("got %v (class %d), want a transient error", err, kube.Classify(err))
				}
			})
		}
	}
}

func TestWhatAbsenceNeeds(t *testing.T) {
	const (
		listSets       = "GET /applicationsets?appsetNamespace=argocd"
		canGetSets     = "GET /account/can-i/applicationsets/get/%2A/*"
		canGetClusters = "GET /account/can-i/clusters/get/%2A/*"
	)
	sets := listing(kube.Query{Type: kinds.ApplicationSet, Namespace: "argocd"})
	apps := listing(kube.Query{Type: kinds.Application, Namespace: "argocd"})
	missingSet := grpcError(404, 5, `error getting ApplicationSet: applicationset.argoproj.io "web" not found`)
	for name, c := range map[string]struct {
		send   request
		script script
		want   kube.Class
	}{
		"Argo CD's 404 that names a set":   {getting(setRef), script{"GET /applicationsets/web?appsetNamespace=argocd": missingSet}, kube.Gone},
		"no sets, with the right to get":   {sets, script{listSets: noItems, canGetSets: yes}, kube.OK},
		"no sets, without it":              {sets, script{listSets: noItems, canGetSets: no, "GET /projects": noItems}, kube.Forbidden},
		"no sets, and a garbled can-i":     {sets, script{listSets: noItems, canGetSets: ok(`{}`)}, kube.Transient},
		"no Applications, without it":      {apps, script{"GET /applications?appNamespace=argocd": noItems, canGetAll: no, "GET /projects": noItems}, kube.Forbidden},
		"no clusters, with the right":      {getting(edgeRef), script{"GET /clusters": noEntries, canGetClusters: yes}, kube.Gone},
		"no clusters, without it":          {getting(edgeRef), script{"GET /clusters": noEntries, canGetClusters: no, "GET /projects": noItems}, kube.Forbidden},
		"a 403 and a gateway's empty list": {getting(appRef), script{getApp: denied, listApp: noEntries}, kube.Transient},
	} {
		t.Run(name, func(t *testing.T) {
			client, _ := c.script.client(t)
			if err := c.send(t.Context(), client); kube.Classify(err) != c.want {
				t.Errorf("got %v (class %d), want class %d", err, kube.Classify(err), c.want)
			}
		})
	}
}

func TestOneEmptyListDoesNotRemoveAClusterOrARepository(t *testing.T) {
	for ref, listed := range map[kube.Ref]response{edgeRef: edgeList, repositoryRef: ok(`{"items":[{"repo":"` + chartsURL + `"}]}`)} {
		answers := []response{noEntries, yes, listed}
		client := clientFor(t, withToken, func(w http.ResponseWriter, r *http.Request) {
			answers[0].write(w, r)
			answers = answers[1:]
		})
		if _, err := client.Get(t.Context(), ref); err != nil {
			t.Errorf("%s: %v", ref, err)
		}
	}
}

func TestADeleteAnsweredByAStrangerFails(t *testing.T) {
	client, _ := script{
		getApp: ok(appJSON),
		"DELETE /applications/web?appNamespace=argocd&cascade=false": ok(`{"kind":"Status","status":"Success"}`),
	}.client(t)
	if err := client.Delete(t.Context(), appRef, "1"); kube.Classify(err) != kube.Transient {
		t.Errorf("got %v (class %d), want a transient error", err, kube.Classify(err))
	}
}

func TestAnErrorEchoesNoCredential(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		encoded := base64.StdEncoding.EncodeToString([]byte("marker"))
		grpcError(400, 3, strings.Join([]string{"refused", string(body), encoded, r.Header.Get("Authorization"), r.Header.Get("X-Key")}, " ")).write(w, r)
	}
	byToken := Config{Address: "localhost", Token: "api-token", Headers: []string{"X-Key: proxy-key"}}
	for name, c := range map[string]struct {
		config Config
		send   request
	}{
		"a cluster":    {byToken, creating(edgeSecret())},
		"a repository": {byToken, creating(repositorySecret())},
		"a login":      {Config{Address: "localhost", Username: "admin", Password: "marker"}, getting(appRef)},
	} {
		err := c.send(t.Context(), clientFor(t, c.config, echo))
		if err == nil || !strings.Contains(err.Error(), "refused") {
			t.Fatalf("%s: got %v, want the server's refusal", name, err)
		}
		for _, secret := range []string{"marker", "bWFya2Vy", "api-token", "proxy-key"} {
			if strings.Contains(err.Error(), secret) {
				t.Errorf("%s: %q is in %v", name, secret, err)
			}
		}
	}
}

func TestASilentServerIsAskedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		requests := 0
		_, err := clientFor(t, withToken, func(_ http.ResponseWriter, r *http.Request) {
			requests++
			<-r.Context().Done()
		}).Get(t.Context(), appRef)
		if kube.Classify(err) != kube.Transient || requests != 1 {
			t.Errorf("got %v (class %d) after %d requests", err, kube.Classify(err), requests)
		}
	})
}

func TestCheckHeaders(t *testing.T) {
	for header, want := range map[string]string{
		"X-Key: marker:1":                 "",
		"Authorization: Bearer api-token": "",
		"Proxy-Authorization: Basic mark": "",
		"X-Key=marker":                    "headers[0] is not an HTTP header",
		"X-Key=marker:1":                  "headers[0] is not an HTTP header",
		"X-Key: marker\nX-Other: marker":  "headers[0] is not an HTTP header",
		"authorization: Bearer marker":    "headers[0] sets Authorization",
	} {
		config := withToken
		config.Headers = []string{header}
		_, err := New(config, "argocd")
		if (err == nil) != (want == "") || (err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "marker"))) {
			t.Errorf("%q: got %v, want %q", header, err, want)
		}
	}
}
