package kube

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// Document is one part of a YAML stream, and where it stands in the text.
type Document struct {
	Text string
	// Number counts the documents that are not empty, from 1. Line is that of the first one that is not a comment.
	Number, Line int
}

func (d Document) String() string { return fmt.Sprintf("document %d (line %d)", d.Number, d.Line) }

// Objects parses the document. A line number in its error is that of the whole text.
func (d Document) Objects() ([]*Object, error) {
	objects, err := ParseDocuments(d.Text)
	if err != nil {
		return ParseDocuments(strings.Repeat("\n", d.Line-1) + d.Text)
	}
	if goesOnAfterItsValue(d.Text) {
		return nil, errors.New("more text follows the end of its object: check the indentation, or put a line of --- between two objects")
	}
	return objects, nil
}

// goesOnAfterItsValue finds what a YAML parser ignores in silence: all that follows a closing brace, or that is
// indented less than the first line.
func goesOnAfterItsValue(text string) bool {
	if text == "" || unicode.IsLetter(rune(text[0])) || json.Valid([]byte(text)) {
		return false
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	return decoder.Decode(&yaml.Node{}) == nil && !errors.Is(decoder.Decode(&yaml.Node{}), io.EOF)
}

// splitJSON divides JSON values that follow each other with no marker, as jq prints them. Any other text stays whole.
func splitJSON(text string) (parts []string) {
	decoder := json.NewDecoder(strings.NewReader(text))
	for start := int64(0); ; start = decoder.InputOffset() {
		switch err := decoder.Decode(&json.RawMessage{}); {
		case errors.Is(err, io.EOF):
			return parts
		case err != nil:
			return []string{text}
		}
		parts = append(parts, text[start:decoder.InputOffset()])
	}
}

var documentMarker = regexp.MustCompile(`^(---|\.\.\.)(\s|$)`)

// SplitDocuments divides YAML at its markers, and leaves out the documents that hold only comments.
func SplitDocuments(text string) []Document {
	var documents []Document
	var current strings.Builder
	number, start := 0, 0
	end := func() {
		for i, part := range splitJSON(current.String()) {
			text := part
			if i > 0 {
				text = strings.TrimSpace(part)
			}
			start += strings.Count(part, "\n")
			documents = append(documents, Document{Text: text, Number: len(documents) + 1, Line: start - strings.Count(text, "\n")})
		}
		current.Reset()
		start = 0
	}
	for line := range strings.Lines(withPlainLineEnds(text)) {
		number++
		line = strings.TrimPrefix(line, "\ufeff") // Files that were joined keep the byte order mark of each.
		if documentMarker.MatchString(line) {
			end()
			line = line[len("---"):]
		}
		if start == 0 {
			if content := strings.TrimSpace(line); content == "" || content[0] == '#' || line[0] == '%' {
				continue
			}
			start = number
		}
		current.WriteString(line)
	}
	end()
	return documents
}
