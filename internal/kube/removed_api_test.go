package kube

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

// shrinkingServer has Buckets and Queues in example.com/v1, and Widgets in other.com/v1. It has no objects.
type shrinkingServer struct {
	// notFound is the start of the paths that it answers with a 404.
	notFound string
	// unlisted is what its discovery leaves out from unlistedAt on: an API's group, or a kind.
	unlisted   string
	unlistedAt time.Time
}

func (s *shrinkingServer) serve(w http.ResponseWriter, r *http.Request) {
	if s.notFound != "" && strings.HasPrefix(r.URL.Path, s.notFound) {
		http.NotFound(w, r)
		return
	}
	listed := func(format string, names ...string) string {
		var entries []string
		for _, name := range names {
			if name != s.unlisted || time.Now().Before(s.unlistedAt) {
				entries = append(entries, fmt.Sprintf(format, name, strings.ToLower(name)))
			}
		}
		return strings.Join(entries, ",")
	}
	kinds := func(apiVersion string, names ...string) string {
		return fmt.Sprintf(`{"groupVersion":%q,"resources":[%s]}`, apiVersion, listed(`{"kind":%q,"name":"%ss","verbs":["list","delete"]}`, names...))
	}
	const emptyList = `{"apiVersion":%q,"kind":"%sList","metadata":{"resourceVersion":"1"},"items":[]}`
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprint(w, map[string]string{
		"/apis":                        `{"kind":"APIGroupList","groups":[` + listed(`{"name":%q,"versions":[{"groupVersion":"%s/v1"}]}`, "example.com", "other.com") + `]}`,
		"/api/v1":                      kinds("v1"),
		"/apis/example.com/v1":         kinds("example.com/v1", "Bucket", "Queue"),
		"/apis/other.com/v1":           kinds("other.com/v1", "Widget"),
		"/apis/example.com/v1/buckets": fmt.Sprintf(emptyList, "example.com/v1", "Bucket"),
		"/apis/example.com/v1/queues":  fmt.Sprintf(emptyList, "example.com/v1", "Queue"),
		"/apis/other.com/v1/widgets":   fmt.Sprintf(emptyList, "other.com/v1", "Widget"),
	}[r.URL.Path])
}

func TestCatalogLeavesOutAnAPIThatIsBeingRemoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := shrinkingServer{notFound: "/apis/example.com", unlisted: "example.com", unlistedAt: time.Now().Add(time.Second)}
		got, err := clientFor(t, server.serve).Catalog(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(Catalog{Kinds: []CatalogKind{{Type: Type{"other.com/v1", "Widget"}, Plural: "widgets"}}}, got); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	})
}

func TestCatalogReadsTheVersionThatReplacesARemovedOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		version := "v1alpha1"
		got, err := clientFor(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			switch r.URL.Path {
			case "/apis":
				_, _ = fmt.Fprintf(w, `{"kind":"APIGroupList","groups":[{"versions":[{"groupVersion":"example.com/%s"}]}]}`, version)
				version = "v1"
			case "/apis/example.com/v1alpha1":
				http.NotFound(w, r)
			default:
				new(shrinkingServer).serve(w, r)
			}
		}).Catalog(t.Context())
		if err != nil || !got.mayHave(Type{"example.com/v1", "Bucket"}) {
			t.Errorf("got %v and the error %v, want the Buckets of v1", got, err)
		}
	})
}

func TestListKindsRetriesAMissingAPIInFullOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, asked := shrinkingServer{}, 0
		client := clientFor(t, func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/queues") {
				asked++
			}
			server.serve(w, r)
		})
		server.notFound = "/apis/example.com/v1/"
		ListKinds(t.Context(), client, []Type{{"example.com/v1", "Bucket"}, {"example.com/v1", "Queue"}}, "")
		if asked != 2 {
			t.Errorf("the second kind was asked for %d times, want 2", asked)
		}
	})
}

func TestCatalogListsOnlyKindsThatAreStillServed(t *testing.T) {
	for name, c := range map[string]struct {
		notFound, unlisted string
		uncatalogued       []Type
		want               []string
	}{
		"an API is removed":                 {notFound: "/apis/example.com", unlisted: "example.com", want: []string{"Widget"}},
		"one kind is removed":               {notFound: "/apis/example.com/v1/buckets", unlisted: "Bucket", want: []string{"Queue", "Widget"}},
		"a gateway hides an API":            {notFound: "/apis/example.com", want: []string{"Bucket failed", "Queue failed", "Widget"}},
		"a gateway hides one kind":          {notFound: "/apis/example.com/v1/buckets", want: []string{"Bucket failed", "Queue", "Widget"}},
		"the catalog never had the missing": {notFound: "/apis/third.com", uncatalogued: []Type{{"third.com/v1", "Gadget"}}, want: []string{"Bucket", "Queue", "Widget", "Gadget failed"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var server shrinkingServer
				client := clientFor(t, server.serve)
				catalog, err := client.Catalog(t.Context())
				if err != nil {
					t.Fatal(err)
				}
				server = shrinkingServer{c.notFound, c.unlisted, time.Now().Add(time.Second)}
				types := append(MapSlice(catalog.Kinds, func(kind CatalogKind) Type { return kind.Type }), c.uncatalogued...)
				got := MapSlice(catalog.List(t.Context(), client, types, ""), func(listing Listing) string {
					if listing.Err != nil {
						return listing.Kind + " failed"
					}
					return listing.Kind
				})
				if diff := cmp.Diff(c.want, got); diff != "" {
					t.Errorf("(-want +got):\n%s", diff)
				}
			})
		})
	}
}
