package healthcheck

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/argoproj/argo-cd/v2/resource_customizations"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestEveryScriptCompiles(t *testing.T) {
	files, err := fs.Glob(resource_customizations.Embedded, "*/*/health.lua")
	if err != nil || len(files) != 182 {
		t.Fatalf("found %d scripts, and the readiness guide says 182: %v", len(files), err)
	}
	for _, file := range files {
		parts := strings.Split(file, "/")
		if _, err := For(schema.GroupKind{Group: parts[0], Kind: parts[1]}).compiled(); err != nil {
			t.Errorf("%s: %v", file, err)
		}
	}
	if For(schema.GroupKind{Group: "example.com", Kind: "Widget"}) != nil {
		t.Error("an unknown kind has a script")
	}
}

func TestABrokenScriptIsAnError(t *testing.T) {
	for source, want := range map[string]string{
		`while true do end`: "did not end within 1s",
		`while true do pcall(function() while true do end end) end`: "did not end within 1s",
		`local function f() return 1 + f() end return f()`:          "stack overflow",
		`return obj.status.phase`:                                   "attempt to index",
		`return {`:                                                  "syntax error",
		`return "Healthy"`:                                          "returned a string",
	} {
		if _, err := New([]byte(source)).Run(nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "traceback") {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}

func TestAScriptHasNothingThatLeadsOutside(t *testing.T) {
	for name, want := range map[string]string{
		"io": "nil", "debug": "nil", "package": "nil", "require": "nil", "dofile": "nil", "loadfile": "nil", "load": "nil", "print": "nil",
		"os.execute": "nil", "os.getenv": "nil", "os.remove": "nil", "os.exit": "nil", "os.time": "function", "string.match": "function",
	} {
		if health, err := New([]byte("return {message = type(" + name + ")}")).Run(nil); err != nil || health.Message != want {
			t.Errorf("%s is a %s, want %s: %v", name, health.Message, want, err)
		}
	}
}

func TestRunsShareNothing(t *testing.T) {
	script := New([]byte(`runs = (runs or 0) + 1; obj.list[1] = obj.list[1] + runs; return {status = "Healthy", message = obj.list[1]}`))
	obj := map[string]any{"list": []any{int64(1)}}
	for range 2 {
		if health, err := script.Run(obj); err != nil || health != (Health{Healthy, "2"}) {
			t.Errorf("got %v, %v", health, err)
		}
	}
}
