package healthcheck

import (
	"errors"
	"slices"

	lua "github.com/yuin/gopher-lua"
)

// allowedGlobals leaves out whatever loads code or prints. Standard output belongs to Terraform's plugin protocol.
var allowedGlobals = []string{
	"assert", "error", "ipairs", "next", "pairs", "pcall", "select", "tonumber", "tostring", "type", "unpack",
	lua.MathLibName, lua.OsLibName, lua.StringLibName, lua.TabLibName,
}

// newInterpreter returns a Lua that can compute and read the clock, and cannot reach files, processes or the environment.
func newInterpreter() *lua.LState {
	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	for _, open := range []lua.LGFunction{lua.OpenBase, lua.OpenMath, lua.OpenOs, lua.OpenString, lua.OpenTable} {
		state.Push(state.NewFunction(open))
		state.Call(0, 0)
	}
	keepOnly(state.G.Global, allowedGlobals...)
	if os, ok := state.GetGlobal(lua.OsLibName).(*lua.LTable); ok {
		keepOnly(os, "date", "difftime", "time")
	}
	return state
}

func keepOnly(table *lua.LTable, names ...string) {
	table.ForEach(func(name, _ lua.LValue) {
		if !slices.Contains(names, name.String()) {
			table.RawSet(name, lua.LNil)
		}
	})
}

// toLua converts a value of decoded JSON.
func toLua(state *lua.LState, value any) lua.LValue {
	switch value := value.(type) {
	case bool:
		return lua.LBool(value)
	case string:
		return lua.LString(value)
	case int64:
		return lua.LNumber(value)
	case float64:
		return lua.LNumber(value)
	case []any:
		list := state.CreateTable(len(value), 0)
		for _, item := range value {
			list.Append(toLua(state, item))
		}
		return list
	case map[string]any:
		fields := state.CreateTable(0, len(value))
		for name, item := range value {
			fields.RawSetString(name, toLua(state, item))
		}
		return fields
	}
	return lua.LNil
}

func withoutStackTrace(err error) error {
	if failure, ok := errors.AsType[*lua.ApiError](err); ok {
		return errors.New(failure.Object.String())
	}
	return err
}
