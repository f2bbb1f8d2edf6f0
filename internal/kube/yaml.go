package kube

import (
	"bufio"
	"bytes"
	"cmp"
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
		fields, err := unmarshal[Fields](document)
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
	reader := yaml.NewYAMLReader(bufio.NewReader(strings.NewReader(withPlainLineEnds(text))))
	read := func(document []byte) error {
		if err := budget.chargeAliases(string(document)); err != nil {
			return err
		}
		return visit(document)
	}
	for linesBefore := 0; ; {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := read(document); err != nil {
			// A parser counts lines from the start of what it is given, so it is asked again with the document in its place.
			return cmp.Or(read(append(bytes.Repeat([]byte("\n"), linesBefore), document...)), err)
		}
		linesBefore += bytes.Count(document, []byte("\n")) + 1 // The reader has dropped the separator.
	}
}

// ParseYAML reads text that holds at most one document: a map or a list. Blank text gives nil.
func ParseYAML[T Fields | []any](text string) (T, error) {
	var found T
	goesOn := false
	err := eachDocument(text, func(document []byte) error {
		value, err := unmarshal[T](document)
		if err != nil || value == nil {
			return err
		}
		if found != nil {
			return errors.New("it has a second document")
		}
		found, goesOn = value, goesOnAfterItsValue(string(document))
		return nil
	})
	if err == nil && goesOn {
		err = errors.New("more text follows the end of its first value")
	}
	return found, err
}

// withPlainLineEnds also converts a lone CR. YAML takes that for a line end, so a separator after it would be missed.
func withPlainLineEnds(text string) string {
	return strings.ReplaceAll(stripBOMAndCRLF(text), "\r", "\n")
}
