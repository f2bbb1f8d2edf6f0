// Package healthcheck runs the health checks that Argo CD ships for custom resources. They are Lua scripts,
// and each is read and compiled when its kind is first met.
package healthcheck

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/argoproj/argo-cd/v2/resource_customizations"
	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/parse"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// timeLimit is what Argo CD allows a script. One normally takes less than a millisecond.
const timeLimit = time.Second

// Status is a health status, as Argo CD spells it.
type Status string

// The statuses that say something definite. A script may also give Unknown, or none.
const (
	Healthy     Status = "Healthy"
	Progressing Status = "Progressing"
	Suspended   Status = "Suspended"
	Degraded    Status = "Degraded"
)

// Health is a script's answer.
type Health struct {
	Status  Status
	Message string
}

// Script is the health check of one kind. It is safe for concurrent use.
type Script struct {
	compiled func() (*lua.FunctionProto, error)
}

var (
	mu      sync.Mutex
	scripts = map[schema.GroupKind]*Script{}
)

// For returns Argo CD's check for a kind, or nil if it has none.
func For(kind schema.GroupKind) *Script {
	mu.Lock()
	defer mu.Unlock()
	script, known := scripts[kind]
	if !known {
		if source, err := fs.ReadFile(resource_customizations.Embedded, kind.Group+"/"+kind.Kind+"/health.lua"); err == nil {
			script = New(source)
		}
		scripts[kind] = script
	}
	return script
}

// New returns a check that reads the global obj, and returns a table with a status and a message.
func New(source []byte) *Script {
	const name = "health.lua"
	return &Script{compiled: sync.OnceValues(func() (*lua.FunctionProto, error) {
		statements, err := parse.Parse(bytes.NewReader(source), name)
		if err != nil {
			return nil, err
		}
		return lua.Compile(statements, name)
	})}
}

// Run judges a copy of obj, in an interpreter of its own.
func (s *Script) Run(obj map[string]any) (Health, error) {
	compiled, err := s.compiled()
	if err != nil {
		return Health{}, err
	}
	state := newInterpreter()
	defer state.Close()
	state.SetGlobal("obj", toLua(state, obj))

	ctx, cancel := context.WithTimeout(context.Background(), timeLimit)
	defer cancel()
	state.SetContext(ctx)
	state.Push(state.NewFunctionFromProto(compiled))
	if err := state.PCall(0, 1, nil); err != nil {
		if ctx.Err() != nil {
			return Health{}, fmt.Errorf("it did not end within %s", timeLimit)
		}
		return Health{}, withoutStackTrace(err)
	}
	switch result := state.Get(-1).(type) {
	case *lua.LTable:
		text := func(field string) string { return lua.LVAsString(result.RawGetString(field)) }
		return Health{Status: Status(text("status")), Message: text("message")}, nil
	case *lua.LNilType:
		return Health{}, nil
	default:
		return Health{}, fmt.Errorf("it returned a %s and not a table", result.Type())
	}
}
