package kube

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/watch"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube/handlertest"
)

var (
	gear    = widget.Named("team", "gear")
	widgets = Query{Type: widget, Namespace: "team"}
)

func objectJSON(kind, namespace, name string) string {
	return fmt.Sprintf(`{"apiVersion":"example.com/v1","kind":%q,"metadata":{"namespace":%q,"name":%q}}`, kind, namespace, name)
}

func listJSON(kind, items string) string {
	return fmt.Sprintf(`{"apiVersion":"example.com/v1","kind":%q,"metadata":{"resourceVersion":"7"},"items":[%s]}`, kind, items)
}

func notFoundJSON(group, kind, name string) string {
	return fmt.Sprintf(`{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"NotFound","code":404,"message":"not found",
		"details":{"group":%q,"kind":%q,"name":%q}}`, group, kind, name)
}

func answering(code int, body string) handlertest.Transport {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if strings.HasPrefix(body, "<") {
			w.Header().Set("Content-Type", "text/html")
		}
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}
}

// afterDiscovery serves discovery, and leaves every other request to handler.
func afterDiscovery(handler handlertest.Transport) handlertest.Transport {
	return func(w http.ResponseWriter, r *http.Request) {
		if _, isDiscovery := discoveryDocuments[r.URL.Path]; isDiscovery {
			serveDiscovery(w, r)
		} else {
			handler(w, r)
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }

// requests sends each kind of request once.
var requests = map[string]func(context.Context, *Client) error{
	"get":     func(ctx context.Context, c *Client) error { return errorOf(c.Get(ctx, gear)) },
	"create":  func(ctx context.Context, c *Client) error { return errorOf(c.Create(ctx, gear.New())) },
	"apply":   func(ctx context.Context, c *Client) error { return errorOf(c.Apply(ctx, gear.New())) },
	"patch":   func(ctx context.Context, c *Client) error { return errorOf(c.Patch(ctx, gear, Fields{})) },
	"dry run": func(ctx context.Context, c *Client) error { return c.DryRun(ctx, gear.New()) },
	"delete":  func(ctx context.Context, c *Client) error { return c.Delete(ctx, gear, "1") },
	"list": func(ctx context.Context, c *Client) error {
		_, _, err := c.List(ctx, widgets)
		return err
	},
	"watch": func(ctx context.Context, c *Client) error {
		cache := watchCache{watchKey: watchKey{store: c, query: widgets}}
		return errorOf(cache.watchOnce(ctx, "7"))
	},
}

func TestAStrangersAnswerProvesNothing(t *testing.T) {
	const page = "<html>Sign in, marker</html>"
	for answer, handler := range map[string]handlertest.Transport{
		"an empty object":            answering(200, `{}`),
		"null":                       answering(200, `null`),
		"JSON that holds a secret":   answering(200, `{"data":"marker"}`),
		"another's success":          answering(200, `{"apiVersion":"v1","kind":"Status","status":"Success","details":{"kind":"widgets","name":"cog"}}`),
		"a 404 inside a 200":         answering(200, notFoundJSON("example.com", "widgets", "gear")),
		"another name":               answering(200, objectJSON("Widget", "team", "cog")),
		"another namespace":          answering(200, objectJSON("Widget", "other", "gear")),
		"another kind":               answering(200, objectJSON("Zipper", "team", "gear")),
		"a list of another kind":     answering(200, listJSON("ZipperList", "")),
		"a list with a foreign item": answering(200, listJSON("WidgetList", objectJSON("Zipper", "team", "gear"))),
		"a list with a null item":    answering(200, listJSON("WidgetList", "null")),
		"a list without items":       answering(200, `{"apiVersion":"example.com/v1","kind":"WidgetList"}`),
		"an event of another kind":   answering(200, `{"type":"DELETED","object":`+objectJSON("Zipper", "team", "gear")+`}`),
		"a web page":                 answering(200, page),
		"a web page with a 403":      answering(403, page),
		"a web page with a 404":      answering(404, page),
		"a web page with a 502":      answering(502, page),
		"a gateway's 404":            answering(404, `{"message":"no Route matched"}`),
		"a 404 for another name":     answering(404, notFoundJSON("example.com", "widgets", "cog")),
		"a 404 for a namesake":       answering(404, notFoundJSON("spaces.upbound.io", "controlplanes", "gear")),
		"a 404 for another group":    answering(404, notFoundJSON("other.example.com", "widgets", "gear")),
		"a 404 for another space":    answering(404, notFoundJSON("", "namespaces", "other")),
	} {
		for verb, request := range requests {
			t.Run(answer+"/"+verb, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					err := request(t.Context(), clientFor(t, afterDiscovery(handler)))
					if Classify(err) != Transient || !strings.Contains(err.Error(), checkHost) || strings.Contains(err.Error(), "marker") {
						t.Errorf("got %v (class %d), want a transient error with the next step and none of the body", err, Classify(err))
					}
				})
			})
		}
	}
}

func TestTheAPIServersOwnAnswersAreAccepted(t *testing.T) {
	const deleted = `{"apiVersion":"v1","kind":"Status","status":"Success","details":{"group":"example.com","kind":"widgets","name":"gear"}}`
	object := objectJSON("Widget", "team", "gear")
	for name, c := range map[string]struct {
		verb    string
		handler handlertest.Transport
		want    Class
	}{
		"the object":                         {"get", answering(200, object), OK},
		"a new object":                       {"create", answering(201, object), OK},
		"a 404 that names it":                {"get", answering(404, notFoundJSON("example.com", "widgets", "gear")), Gone},
		"an aggregated API names the kind":   {"get", answering(404, notFoundJSON("", "Widget", "gear")), Gone},
		"a 404 that names its namespace":     {"create", answering(404, notFoundJSON("", "namespaces", "team")), Gone},
		"a finished delete":                  {"delete", answering(200, deleted), OK},
		"an aggregated API's bare success":   {"delete", answering(200, `{"apiVersion":"v1","kind":"Status","status":"Success"}`), OK},
		"a delete that a finalizer holds":    {"delete", answering(200, object), OK},
		"an empty list":                      {"list", answering(200, listJSON("WidgetList", "")), OK},
		"a CRD's own name for its list":      {"list", answering(200, listJSON("WidgetCollection", object)), OK},
		"items that leave their type out":    {"list", answering(200, listJSON("WidgetList", `{"metadata":{"namespace":"team","name":"a"}}`)), OK},
		"a web page may still refuse a verb": {"apply", answering(415, "<html>"), Unsupported},
	} {
		t.Run(name, func(t *testing.T) {
			if err := requests[c.verb](t.Context(), clientFor(t, afterDiscovery(c.handler))); Classify(err) != c.want {
				t.Errorf("got %v (class %d), want class %d", err, Classify(err), c.want)
			}
		})
	}
}

var discoveryRequests = map[string]func(context.Context, *Client) error{
	"a version":   func(ctx context.Context, c *Client) error { return c.Serves(ctx, widget) },
	"a group":     func(ctx context.Context, c *Client) error { return errorOf(c.ServedAs(ctx, widget)) },
	"the catalog": func(ctx context.Context, c *Client) error { return errorOf(c.Catalog(ctx)) },
}

func TestAStrangersDiscoveryProvesNothing(t *testing.T) {
	for answer, handler := range map[string]handlertest.Transport{
		"an empty object":       answering(200, `{}`),
		"no body":               answering(200, ``),
		"a Status":              answering(200, `{"apiVersion":"v1","kind":"Status","status":"Success"}`),
		"another API's":         answering(200, discoveryDocuments["/api/v1"]),
		"a list of no APIs":     answering(200, `{"kind":"APIGroupDiscoveryList","items":[]}`),
		"a web page":            answering(200, "<html>"),
		"a web page with a 404": answering(404, "<html>"),
	} {
		for about, request := range discoveryRequests {
			t.Run(answer+"/"+about, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					if err := request(t.Context(), clientFor(t, handler)); Classify(err) != Transient {
						t.Errorf("got %v (class %d), want a transient error", err, Classify(err))
					}
				})
			})
		}
	}
}

func TestAVersionThatMayNotBeReadIsNotAMissingKind(t *testing.T) {
	client := clientFor(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/apis/example.com" {
			answering(200, `{"name":"example.com","versions":[{"groupVersion":"example.com/v1"}]}`)(w, r)
		} else {
			answering(403, `{}`)(w, r)
		}
	})
	if _, err := client.ServedAs(t.Context(), widget); Classify(err) != Forbidden {
		t.Errorf("got %v (class %d), want a forbidden error", err, Classify(err))
	}
}

func TestListReadsEveryPage(t *testing.T) {
	var queries []string
	client := clientFor(t, afterDiscovery(func(w http.ResponseWriter, r *http.Request) {
		queries = append(queries, r.URL.RawQuery)
		page := listJSON("WidgetList", objectJSON("Widget", "team", "b"))
		if !r.URL.Query().Has("continue") {
			page = strings.Replace(listJSON("WidgetList", objectJSON("Widget", "team", "a")), `"7"`, `"7","continue":"next"`, 1)
		}
		answering(200, page)(w, r)
	}))
	objects, version, err := client.List(t.Context(), Query{Type: widget, Labels: "app"})
	if diff := cmp.Diff([]string{"a", "b"}, MapSlice(objects, (*Object).GetName)); diff != "" || version != "7" || err != nil {
		t.Errorf("version %q, error %v, names (-want +got):\n%s", version, err, diff)
	}
	if diff := cmp.Diff([]string{"labelSelector=app&limit=500", "continue=next&labelSelector=app&limit=500"}, queries); diff != "" {
		t.Errorf("queries (-want +got):\n%s", diff)
	}
}

func TestWatchPassesOnEventsAndItsEnd(t *testing.T) {
	object := objectJSON("Widget", "team", "gear")
	stream, err := clientFor(t, afterDiscovery(answering(200, `{"type":"ADDED","object":`+object+`}
		{"type":"BOOKMARK","object":`+objectJSON("Widget", "", "")+`}
		{"type":"DELETED","object":`+object+`}
		{"type":"ERROR","object":{"kind":"Status","code":410}}`))).Watch(t.Context(), widgets, "7")
	if err != nil {
		t.Fatal(err)
	}
	var got []watch.EventType
	for event := range stream.ResultChan() {
		got = append(got, event.Type)
	}
	if diff := cmp.Diff([]watch.EventType{watch.Added, watch.Bookmark, watch.Deleted, watch.Error}, got); diff != "" {
		t.Errorf("events (-want +got):\n%s", diff)
	}
}

func TestEmptyWatchesDoNotHideAChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		items := ""
		client := clientFor(t, afterDiscovery(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Query().Has("watch") {
				items = objectJSON("Widget", "team", "gear")
			} else {
				answering(200, listJSON("WidgetList", items))(w, r)
			}
		}))
		ctx, cancel := context.WithTimeout(t.Context(), watchTimeout)
		defer cancel()
		cache := startWatchCache(ctx, watchKey{store: client, query: widgets})
		defer cache.stop()
		changed := make(chan struct{}, 1)
		for {
			if objects, _ := cache.read(ctx, gear.Name, changed); len(objects) == 1 {
				return
			}
			select {
			case <-changed:
			case <-ctx.Done():
				t.Fatal("the new object was never seen")
			}
		}
	})
}

func TestOnlyAClusterScopedKindMayPassOnANamespaces404(t *testing.T) {
	missing := apierrors.NewNotFound(schema.GroupResource{Resource: "namespaces"}, "team")
	projects := collection{servedKind: servedKind{Type: Type{APIVersion: "project.openshift.io/v1", Kind: "Project"}, plural: "projects"}}
	widgets := collection{servedKind: servedKind{Type: widget, plural: "widgets"}, namespace: "other"}
	if project, widget := Classify(projects.checkNotFound(missing, "team")), Classify(widgets.checkNotFound(missing, "team")); project != Gone || widget != Transient {
		t.Errorf("the classes are %d for a Project and %d for a Widget", project, widget)
	}
}
