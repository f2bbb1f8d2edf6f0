package upjet

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// expression matches the strings that Upjet evaluates as HCL before it hands them to the Terraform provider.
var expression = regexp.MustCompile(`(?s)\$\{\w+\s*\(.*\}`)

func asFields(value any) kube.Fields {
	fields, _ := value.(kube.Fields)
	return fields
}

func asList(value any) []any {
	list, _ := value.([]any)
	return list
}

func itemAt(list []any, i int) any {
	if i < len(list) {
		return list[i]
	}
	return nil
}

// keysOf lists the keys of all the maps, sorted and each once.
func keysOf(all ...kube.Fields) []string {
	var keys []string
	for _, fields := range all {
		keys = slices.AppendSeq(keys, maps.Keys(fields))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// plain returns a deep copy whose numbers are as an API server's client reads them: int64 if whole, else float64.
func plain(value any) any {
	switch typed := value.(type) {
	case kube.Fields:
		return plainFields(typed)
	case []any:
		list := make([]any, len(typed))
		for i, item := range typed {
			list[i] = plain(item)
		}
		return list
	case int:
		return int64(typed)
	case json.Number:
		if whole, err := typed.Int64(); err == nil {
			return whole
		}
		if number, err := typed.Float64(); err == nil {
			return plain(number)
		}
		return typed.String()
	case float64:
		if typed == math.Trunc(typed) && math.Abs(typed) < math.MaxInt64 {
			return int64(typed)
		}
	}
	return value
}

func plainFields(fields kube.Fields) kube.Fields {
	copied := make(kube.Fields, len(fields))
	for key, value := range fields {
		copied[key] = plain(value)
	}
	return copied
}

// isBlank reports whether a value holds nothing but nulls and zero values, which is how state shows an unset argument.
func isBlank(value any) bool {
	switch typed := value.(type) {
	case kube.Fields:
		return isBlank(slices.Collect(maps.Values(typed)))
	case []any:
		return !slices.ContainsFunc(typed, func(item any) bool { return !isBlank(item) })
	}
	return kube.IsHollow(value)
}

// isAbsent is stricter than isBlank: false and 0 are values, since an argument's default may be something else.
func isAbsent(value any) bool {
	list, isList := value.([]any)
	return value == nil || value == "" || isList && len(list) == 0
}

// scalar converts a plain value to a shape as Terraform would. A provider may give a field another type than the argument has.
func scalar(shape Shape, value any) (any, bool) {
	var has Shape
	switch value.(type) {
	case string:
		has = String
	case int64, float64:
		has = Number
	case bool:
		has = Bool
	default:
		return nil, false
	}
	switch text, isText := value.(string); {
	case has == shape:
		return value, true
	case shape == String:
		return toJSON(value), true
	case isText:
		if parsed, ok := parseJSON(text); ok && shapeFits(shape, parsed) {
			return parsed, true
		}
	}
	return nil, false
}

// shapeFits reports whether a plain value has a shape, at its top level.
func shapeFits(shape Shape, value any) bool {
	switch value.(type) {
	case string:
		return shape == String || shape == JSON
	case int64, float64:
		return shape == Number || shape == JSON
	case bool:
		return shape == Bool || shape == JSON
	case []any:
		return shape == List || shape == JSON
	case kube.Fields:
		return shape == Map || shape == Object || shape == JSON
	}
	return false
}

func parseJSON(text string) (any, bool) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var value any
	if !json.Valid([]byte(text)) || decoder.Decode(&value) != nil {
		return nil, false
	}
	return plain(value), true
}

func toJSON(value any) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return fmt.Sprint(value) // Only an infinite number has no JSON.
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// toHCL writes a plain value as an expression on one line.
func toHCL(value any) string {
	switch typed := value.(type) {
	case string:
		return kube.QuoteHCL(typed)
	case []string:
		return "[" + strings.Join(kube.MapSlice(typed, kube.QuoteHCL), ", ") + "]"
	case []any:
		return "[" + strings.Join(kube.MapSlice(typed, toHCL), ", ") + "]"
	case kube.Fields:
		entries := kube.MapSlice(keysOf(typed), func(key string) string { return hclKey(key) + " = " + toHCL(typed[key]) })
		return "{ " + strings.Join(entries, ", ") + " }"
	}
	return toJSON(value)
}

var identifier = regexp.MustCompile(`^[A-Za-z]\w*$`)

func hclKey(key string) string {
	if identifier.MatchString(key) && key != "for" {
		return key
	}
	return kube.QuoteHCL(key)
}
