package kube

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube/handlertest"
)

func TestAGatewayIsSentNoApplyAndNoDryRun(t *testing.T) {
	client := clientFor(t, afterDiscovery(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost || r.URL.Query().Has("dryRun") {
			t.Errorf("it was sent %s %s", r.Method, r.URL)
		}
		answering(201, objectJSON("Widget", "team", "gear"))(w, r)
	}))
	client.Gateway = true
	ctx := t.Context()
	for request, err := range map[string]error{
		"apply": errorOf(client.Apply(ctx, gear.New())), "dry run": client.DryRun(ctx, gear.New()), "watch": errorOf(client.Watch(ctx, widgets, "")),
		"server-side rehearsal": errorOf(client.Rehearse(ctx, gear.New(), "argocd")), "rehearsal": errorOf(client.Rehearse(ctx, gear.New(), "")),
	} {
		if Classify(err) != Unsupported {
			t.Errorf("%s: got %v, want Unsupported", request, err)
		}
	}
	if _, err := client.Create(ctx, gear.New()); err != nil {
		t.Error(err)
	}
}

func TestARefusedApplyIsKnownUnderAnyCode(t *testing.T) {
	const text = "Unsupported patch format. Try another"
	for _, code := range []int{400, 415, 422, 500} {
		for shape, refuse := range map[string]handlertest.Transport{
			"a Status": answering(code, fmt.Sprintf(`{"apiVersion":"v1","kind":"Status","status":"Failure","code":%d,"message":%q}`, code, text)),
			"text":     func(w http.ResponseWriter, _ *http.Request) { http.Error(w, text, code) },
		} {
			client := clientFor(t, afterDiscovery(func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodPost {
					answering(201, objectJSON("Widget", "team", "gear"))(w, r)
				} else {
					refuse(w, r)
				}
			}))
			if err := client.DryRun(t.Context(), gear.New()); Classify(err) != Unsupported || IsInvalid(err) {
				t.Errorf("%d as %s: the dry run got %v, want Unsupported and no objection", code, shape, err)
			}
			if _, err := client.Create(t.Context(), gear.New()); err != nil {
				t.Errorf("%d as %s: the create got %v", code, shape, err)
			}
		}
	}
}

func TestAGatewaysBare404NeedsAList(t *testing.T) {
	bare, empty := answering(404, `{"message":"no"}`), answering(200, listJSON("WidgetList", ""))
	namespaces := func(name string) handlertest.Transport {
		return answering(200, `{"apiVersion":"v1","kind":"NamespaceList","items":[{"metadata":{"name":"`+name+`"}}]}`)
	}
	for name, c := range map[string]struct {
		verb                string
		widgets, namespaces handlertest.Transport
		want                Class
	}{
		"the list lacks it":              {"get", empty, bare, Gone},
		"the list lacks what is deleted": {"delete", empty, bare, Gone},
		"the list has it":                {"get", answering(200, listJSON("WidgetList", objectJSON("Widget", "team", "gear"))), namespaces("other"), Transient},
		"the list is refused":            {"get", answering(403, `{}`), namespaces("other"), Transient},
		"every path is a 404":            {"get", bare, bare, Transient},
		"its namespace is not listed":    {"get", bare, namespaces("other"), Gone},
		"its namespace is listed":        {"get", bare, namespaces("team"), Transient},
		"a create with no namespace":     {"create", empty, namespaces("other"), Gone},
		"a create with its namespace":    {"create", empty, namespaces("team"), Transient},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client := clientFor(t, func(w http.ResponseWriter, r *http.Request) {
					switch {
					case r.URL.Path == "/api/v1":
						answering(200, `{"groupVersion":"v1","resources":[{"name":"namespaces","kind":"Namespace"}]}`)(w, r)
					case r.URL.Path == "/api/v1/namespaces":
						c.namespaces(w, r)
					case r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/widgets"):
						c.widgets(w, r)
					default:
						afterDiscovery(bare)(w, r)
					}
				})
				client.Gateway = true
				if err := requests[c.verb](t.Context(), client); Classify(err) != c.want {
					t.Errorf("got %v (class %d), want class %d", err, Classify(err), c.want)
				}
			})
		})
	}
}
