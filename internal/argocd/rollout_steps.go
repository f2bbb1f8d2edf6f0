package argocd

import (
	"fmt"
	"reflect"
	"regexp"
	"strconv"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// RolloutStep is one step of a set's RollingSync strategy.
type RolloutStep struct {
	// Selector is in kubectl's syntax, and is about the labels of the generated Applications.
	Selector string
	// MaxUpdate is a number, a percentage or "".
	MaxUpdate string
}

// A step knows only these two operators.
var stepOperators = map[selection.Operator]string{
	selection.Equals: "In", selection.DoubleEquals: "In", selection.In: "In", selection.NotEquals: "NotIn", selection.NotIn: "NotIn",
}

func stepExpressions(selector string) (expressions []kube.Fields, err error) {
	requirements, err := labels.ParseToRequirements(selector)
	if err != nil {
		return nil, fmt.Errorf(`this is not a label selector such as "env=prod" or "env in (qa,staging)": %w`, err)
	}
	for _, r := range requirements {
		if stepOperators[r.Operator()] == "" {
			return nil, fmt.Errorf("a step cannot express %q: use =, !=, in or notin", r.String())
		}
		expression := kube.Fields{"key": r.Key(), "operator": stepOperators[r.Operator()]}
		kube.SetList(expression, r.Values().List(), "values")
		expressions = append(expressions, expression)
	}
	return expressions, nil
}

// CheckStepSelector accepts the Selector of a RolloutStep.
func CheckStepSelector(selector string) error {
	_, err := stepExpressions(selector)
	return err
}

var maxUpdate = regexp.MustCompile(`^\d{1,9}%?$`)

// CheckMaxUpdate accepts the MaxUpdate of a RolloutStep.
func CheckMaxUpdate(text string) error {
	if !maxUpdate.MatchString(text) {
		return fmt.Errorf(`%q is neither a number such as 2 nor a percentage such as "25%%"`, text)
	}
	return nil
}

func (s RolloutStep) fields() kube.Fields {
	step := kube.Fields{}
	expressions, _ := stepExpressions(s.Selector) // The schema refuses one that cannot be converted.
	kube.SetList(step, expressions, "matchExpressions")
	if number, err := strconv.ParseInt(s.MaxUpdate, 10, 64); err == nil {
		step["maxUpdate"] = number
	} else {
		kube.SetNonZero(step, s.MaxUpdate, "maxUpdate")
	}
	return step
}

func rollingSync(steps []RolloutStep) kube.Fields {
	strategy := kube.Fields{"type": "RollingSync"}
	kube.SetList(strategy, kube.MapSlice(steps, RolloutStep.fields), "rollingSync", "steps")
	return strategy
}

// rolloutSteps returns nil unless rollingSync gives back the strategy's type and steps exactly.
func rolloutSteps(strategy kube.Fields) (steps []RolloutStep) {
	for _, fields := range kube.Maps(strategy, "rollingSync", "steps") {
		selector, err := kube.SelectorOf(kube.Fields{"matchExpressions": fields["matchExpressions"]})
		if err != nil {
			return nil
		}
		step := RolloutStep{Selector: selector.String()}
		if limit := fields["maxUpdate"]; limit != nil && CheckMaxUpdate(fmt.Sprint(limit)) == nil {
			step.MaxUpdate = fmt.Sprint(limit)
		}
		steps = append(steps, step)
	}
	if !reflect.DeepEqual(rollingSync(steps), kube.Fields{"type": strategy["type"], "rollingSync": strategy["rollingSync"]}) {
		return nil
	}
	return steps
}
