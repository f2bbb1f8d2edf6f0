package crossplane

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	identifier  = `[\pL_][\pL\pN_-]*`
	instanceKey = `\[(?:\d+|"(?:\\.|[^"\\])*")\]`
)

var (
	instanceKeys    = regexp.MustCompile(instanceKey)
	resourceAddress = regexp.MustCompile(
		`^(?:module\.` + identifier + `(?:` + instanceKey + `)?\.)*(` + identifier + `)\.` + identifier + `(?:` + instanceKey + `)?$`)
	// notResources start references that look like the address of a resource.
	notResources = []string{"module", "data", "ephemeral", "var", "local", "each", "count", "self", "path", "terraform"}
)

// CheckAddress refuses what is not the address of a Terraform resource.
func CheckAddress(address string) error {
	if match := resourceAddress.FindStringSubmatch(address); match == nil || slices.Contains(notResources, match[1]) {
		return fmt.Errorf(`%q is not the address of a resource: write it as in a plan, such as "aws_s3_bucket.logs" or "module.data.aws_s3_bucket.logs"`, address)
	}
	return nil
}

// RemovedBlock returns the indented block that makes Terraform forget a resource, with notes on its place and on what else it covers.
// Without a valid address it has a placeholder that does not parse, because a block with a wrong address protects nothing.
func RemovedBlock(address string) string {
	const block = "  removed {\n    from = %s\n    lifecycle {\n      destroy = false\n    }\n  }"
	if CheckAddress(address) != nil {
		return fmt.Sprintf(block, "<the address in from>")
	}
	whole := instanceKeys.ReplaceAllString(address, "")
	// Terraform reads the address from the module that the block is in.
	parts := strings.Split(whole, ".")
	module, local := strings.Join(parts[:len(parts)-2], "."), strings.Join(parts[len(parts)-2:], ".")
	text := fmt.Sprintf(block, local)
	if module != "" {
		text += fmt.Sprintf("\n\nIt belongs inside %s, where the original is. In the root module, write from = %s instead.", module, whole)
	}
	if whole != address {
		text += fmt.Sprintf("\n\nA removed block takes no instance key, so Terraform forgets every instance of %s. Take them all over in one run.", local)
	}
	return text
}
