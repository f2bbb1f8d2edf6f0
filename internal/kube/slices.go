package kube

// MapSlice converts each item. It returns nil for no items.
func MapSlice[A, B any](items []A, convert func(A) B) []B {
	var converted []B
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}
