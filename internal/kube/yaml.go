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
func ParseDocuments(text string) ([]*Object, error) {
	var objects []*Object
	err := eachDocument(text, func(document []byte) error {
		var fields Fields
		// Strict parsing refuses duplicate keys, one of which would otherwise be dropped silently.
		err := yaml.UnmarshalStrict(document, &fields)
		if err == nil && len(fields) > 0 {
			objects = append(objects, &Object{Object: fields})
		}
		return err
	})
	if err != nil && !errors.Is(err, errYAMLTooLarge) {
		err = fmt.Errorf("this is not the YAML of an object: %w", err)
	}
	return objects, err
}

// eachDocument gives all documents together the size limit of CheckYAMLSize.
func eachDocument(text string, visit func(document []byte) error) error {
	budget := yamlBudget{spent: len(text)}
	if budget.spent > maxYAMLBytes {
		return errYAMLTooLarge
	}
	reader := yaml.NewYAMLReader(bufio.NewReader(strings.NewReader(stripBOMAndCRLF(text))))
	for {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = budget.chargeAliases(string(document))
		}
		if err == nil {
			err = visit(document)
		}
		if err != nil {
			return err
		}
	}
}

// ParseYAML reads text that holds at most one document: a map or a list. Blank text gives nil.
func ParseYAML[T Fields | []any](text string) (T, error) {
	var found T
	err := eachDocument(text, func(document []byte) error {
		var value T
		if err := yaml.UnmarshalStrict(document, &value); err != nil || value == nil {
			return err
		}
		if found != nil {
			return errors.New("it has a second document")
		}
		found = value
		return nil
	})
	return found, err
}
