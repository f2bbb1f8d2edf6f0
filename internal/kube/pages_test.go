package kube

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
)

func TestPagesAreLimitedAndReadOnlyAsFarAsWanted(t *testing.T) {
	var queries []string
	item := objectJSON("Widget", "team", "gear")
	client := clientFor(t, afterDiscovery(func(w http.ResponseWriter, r *http.Request) {
		queries = append(queries, r.URL.RawQuery)
		answering(200, strings.Replace(listJSON("WidgetList", item), `"7"`, `"7","continue":"next"`, 1))(w, r)
	}))
	query, enough := Query{Type: widget, Namespace: "team", Fields: "a=b"}, errors.New("enough")
	visit := func([]*Object) error {
		if len(queries) < 2 {
			return nil
		}
		return enough
	}
	err := client.Pages(t.Context(), query, visit)
	client.Gateway = true
	_ = client.Pages(t.Context(), query, visit)
	want := []string{"fieldSelector=a%3Db&limit=500", "continue=next&fieldSelector=a%3Db&limit=500", "limit=500"}
	if !errors.Is(err, enough) || !slices.Equal(queries, want) {
		t.Errorf("got %v after %q, want %q", err, queries, want)
	}

	item += strings.Repeat(" ", maxSmallPageBytes)
	if _, tooLarge := errors.AsType[*TooLargeError](client.Pages(t.Context(), query, visit)); !tooLarge {
		t.Error("a page above the limit was read")
	}
}

func TestEachWriteIsAnnounced(t *testing.T) {
	client, ctx := clientFor(t, afterDiscovery(answering(200, objectJSON("Widget", "team", "gear")))), t.Context()
	for name, c := range map[string]struct {
		send   func() error
		writes bool
	}{
		"get":     {func() error { return errorOf(client.Get(ctx, gear)) }, false},
		"dry run": {func() error { return client.DryRun(ctx, gear.New()) }, false},
		"create":  {func() error { return errorOf(client.Create(ctx, gear.New())) }, true},
		"apply":   {func() error { return errorOf(client.Apply(ctx, gear.New())) }, true},
		"patch":   {func() error { return errorOf(client.Patch(ctx, gear, Fields{})) }, true},
		"delete":  {func() error { return client.Delete(ctx, gear, "uid") }, true},
	} {
		announced := false
		client.BeforeWrite = func() { announced = true }
		if err := c.send(); err != nil || announced != c.writes {
			t.Errorf("%s: got %v, and announced is %t", name, err, announced)
		}
	}
}
