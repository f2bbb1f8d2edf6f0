package crossplane

import (
	"fmt"
	"regexp"
	"slices"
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

// RemovedBlock returns the indented block that makes Terraform forget a resource, and a note if that covers more than address.
// Without a valid address it has a placeholder that does not parse, because a block with a wrong address protects nothing.
func RemovedBlock(address string) string {
	const block = "  removed {\n    from = %s\n    lifecycle {\n      destroy = false\n    }\n  }"
	if CheckAddress(address) != nil {
		return fmt.Sprintf(block, "<the address in from>")
	}
	whole := instanceKeys.ReplaceAllString(address, "")
	if whole == address {
		return fmt.Sprintf(block, whole)
	}
	return fmt.Sprintf(block+"\n\nA removed block takes no instance key, so Terraform forgets every instance of %[1]s. Take them all over in one run.", whole)
}
