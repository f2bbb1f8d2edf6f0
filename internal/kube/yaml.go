package kube

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/util/yaml"
)

// ParseDocuments reads the objects in YAML or JSON text, and skips documents that are empty.
// All documents together have the size limit of CheckYAMLSize.
func ParseDocuments(text string) ([]*Object, error) {
	budget := yamlBudget{spent: len(text)}
	if budget.spent > maxYAMLBytes {
		return nil, errYAMLTooLarge
	}
	reader := yaml.NewYAMLReader(bufio.NewReader(strings.NewReader(stripBOMAndCRLF(text))))
	var objects []*Object
	for {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err == nil {
			err = budget.chargeAliases(string(document))
		}
		if errors.Is(err, errYAMLTooLarge) {
			return objects, err
		}
		var fields Fields
		if err == nil {
			// Strict parsing refuses duplicate keys, one of which would otherwise be dropped silently.
			err = yaml.UnmarshalStrict(document, &fields)
		}
		if err != nil {
			return objects, fmt.Errorf("this is not the YAML of an object: %w", err)
		}
		if len(fields) > 0 {
			objects = append(objects, &Object{Object: fields})
		}
	}
}
