package kube

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/selection"
)

var selectorOperators = map[selection.Operator]metav1.LabelSelectorOperator{
	selection.In:           metav1.LabelSelectorOpIn,
	selection.NotIn:        metav1.LabelSelectorOpNotIn,
	selection.NotEquals:    metav1.LabelSelectorOpNotIn,
	selection.Exists:       metav1.LabelSelectorOpExists,
	selection.DoesNotExist: metav1.LabelSelectorOpDoesNotExist,
}

// SelectorFields converts a selector in kubectl's syntax to the form that manifests use.
func SelectorFields(selector string) (Fields, error) {
	requirements, err := labels.ParseToRequirements(selector)
	if err != nil {
		return nil, fmt.Errorf(`this is not a label selector such as "env=prod,tier in (a,b)": %w`, err)
	}
	fields := Fields{}
	var expressions []Fields
	for _, r := range requirements {
		operator := selectorOperators[r.Operator()]
		values := r.Values().List()
		switch equals := r.Operator() == selection.Equals || r.Operator() == selection.DoubleEquals; {
		case equals && Value(fields, "matchLabels", r.Key()) == nil:
			Set(fields, values[0], "matchLabels", r.Key())
		case operator == "":
			return nil, fmt.Errorf("a manifest cannot express %q: use =, !=, in, notin or a bare key, and = once for each key", r.String())
		default:
			expression := Fields{"key": r.Key(), "operator": string(operator)}
			SetList(expression, values, "values")
			expressions = append(expressions, expression)
		}
	}
	SetList(fields, expressions, "matchExpressions")
	return fields, nil
}

// SelectorOf is the inverse of SelectorFields.
func SelectorOf(fields Fields) (labels.Selector, error) {
	var spec metav1.LabelSelector
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &spec); err != nil {
		return nil, err
	}
	return metav1.LabelSelectorAsSelector(&spec)
}
