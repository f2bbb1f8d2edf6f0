package kube

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// MapSlice converts each item. It returns nil for no items.
func MapSlice[A, B any](items []A, convert func(A) B) []B {
	var converted []B
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

// Capped shortens a list for a message: an item that counts the rest follows the first limit.
func Capped(items []string, limit int) []string {
	if len(items) <= limit {
		return items
	}
	return append(items[:limit:limit], fmt.Sprintf("and %d more", len(items)-limit))
}

// Indented writes a capped list with one item on each line. Terraform does not re-wrap indented lines.
func Indented(items []string, limit int) string {
	return strings.Join(MapSlice(Capped(items, limit), func(item string) string { return "  " + item }), "\n")
}

// Sorted returns a copy of objects in the order of their namespaces, and then of their names.
func Sorted(objects []*Object) []*Object {
	return slices.SortedFunc(slices.Values(objects), func(a, b *Object) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
}
