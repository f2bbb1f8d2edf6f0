package kube

import (
	"fmt"
	"regexp"
	"strings"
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
	return objects, nil
}

var documentMarker = regexp.MustCompile(`^(---|\.\.\.)(\s|$)`)

// SplitDocuments divides YAML at its markers, and leaves out the documents that hold only comments.
func SplitDocuments(text string) []Document {
	var documents []Document
	var current strings.Builder
	number, start := 0, 0
	end := func() {
		if start > 0 {
			documents = append(documents, Document{Text: current.String(), Number: len(documents) + 1, Line: start})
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
