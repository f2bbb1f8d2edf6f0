package readiness

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"
	"github.com/google/cel-go/interpreter"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// costLimit is what Kubernetes allows one validation rule.
const costLimit = 1_000_000

var celEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable("self", cel.MapType(cel.StringType, cel.DynType)),
		cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings(),
	)
})

// Expression is compiled CEL over one object, self.
type Expression struct {
	source  string
	program cel.Program
}

// CompileCondition compiles an expression that must be true or false.
func CompileCondition(source string) (*Expression, error) { return compile(source, true) }

// CompileValue compiles an expression of any type.
func CompileValue(source string) (*Expression, error) { return compile(source, false) }

func compile(source string, boolean bool) (*Expression, error) {
	env, err := celEnvironment()
	if err != nil {
		return nil, fmt.Errorf("setting up CEL: %w", err)
	}
	ast, issues := env.Compile(source)
	if issues.Err() != nil {
		// The message has the line, the column and a caret under the mistake.
		return nil, fmt.Errorf("%s\n\nThe object is called self, as in: self.status.phase == \"Running\"",
			strings.ReplaceAll(issues.String(), "ERROR: <input>:", "at "))
	}
	if result := ast.OutputType(); boolean && !result.IsExactType(cel.BoolType) && !result.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("the expression gives a %s, and must give true or false: compare it with something", result)
	}
	program, err := env.Program(ast, cel.CostLimit(costLimit))
	if err != nil {
		return nil, fmt.Errorf("preparing the expression: %w", err)
	}
	return &Expression{source, program}, nil
}

func (e *Expression) readsGeneration() bool { return strings.Contains(e.source, "observedGeneration") }

// evaluate returns a nil value, and the verdict to report, if the expression has no value now.
func (e *Expression) evaluate(argument string, obj *kube.Object) (ref.Val, Verdict) {
	value, _, err := e.program.Eval(map[string]any{"self": obj.Object})
	if err == nil {
		return value, Verdict{}
	}
	message := err.Error()
	if kube.RefOf(obj).Type == kube.Secret {
		message = "" // CEL's errors can quote the values they choked on.
	}
	if _, tooCostly := errors.AsType[interpreter.EvalCancelledError](err); tooCostly {
		return nil, waitingf("%s is too costly to evaluate", argument).Terminal().WithHint("Avoid nested loops over long lists.")
	}
	// cel-go has no error type for a missing field.
	if text := err.Error(); strings.HasPrefix(text, "no such key") || strings.HasPrefix(text, "index out of") {
		return nil, Waiting(argument+" reads a field that is not there yet", message)
	}
	return nil, Waiting(argument+" cannot be evaluated", message).FailAfter(ShortGrace)
}

func (e *Expression) test(argument string, obj *kube.Object) (result bool, problem Verdict) {
	value, problem := e.evaluate(argument, obj)
	if value == nil {
		return false, problem
	}
	result, isBool := value.Value().(bool)
	if !isBool {
		return false, waitingf("%s gives a %s, not true or false", argument, value.Type().TypeName()).Terminal()
	}
	return result, Verdict{}
}

func (e *Expression) readyVerdict(obj *kube.Object) Verdict {
	ready, problem := e.test("ready_when", obj)
	switch {
	case ready:
		return ReadyVerdict()
	case problem.Reason != "":
		return problem
	}
	return Waiting("ready_when is false", e.source)
}

func (e *Expression) failedVerdict(obj *kube.Object) (Verdict, bool) {
	failed, problem := e.test("failed_when", obj)
	if failed {
		return Waiting("failed_when is true", joinNonEmpty("; ", e.source, kube.String(obj.Object, "status", "message"))).Terminal(), true
	}
	// A field that is missing shows no failure, but a broken expression must not pass for one that is false.
	return problem, problem.State == Failed || problem.Grace > 0
}

// ErrSecretOutputs refuses outputs on a Secret.
var ErrSecretOutputs = errors.New("outputs cannot read a Secret, because values are stored in state")

// Outputs evaluates each expression: a string stays as it is, and anything else becomes JSON.
func Outputs(obj *kube.Object, expressions map[string]*Expression) (map[string]string, Verdict) {
	if len(expressions) > 0 && kube.RefOf(obj).Type == kube.Secret {
		return nil, Waiting(ErrSecretOutputs.Error(), "").Terminal()
	}
	values := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(expressions)) {
		argument := fmt.Sprintf("output %q", name)
		value, problem := expressions[name].evaluate(argument, obj)
		if value == nil {
			return nil, problem
		}
		text, err := valueText(value)
		if err != nil {
			return nil, Waiting(argument+" cannot be written as JSON", err.Error()).Terminal()
		}
		values[name] = text
	}
	return values, ReadyVerdict()
}

func valueText(value ref.Val) (string, error) {
	native, err := value.ConvertToNative(reflect.TypeFor[*structpb.Value]())
	converted, ok := native.(*structpb.Value)
	if err != nil || !ok {
		return "", fmt.Errorf("its type is %s", value.Type().TypeName())
	}
	if text, isText := converted.AsInterface().(string); isText {
		return text, nil
	}
	encoded, err := json.Marshal(converted.AsInterface())
	return string(encoded), err
}
