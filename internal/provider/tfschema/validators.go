package tfschema

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
)

// Undescribed serves validators whose rule is in the attribute's own description.
type Undescribed struct{}

// Description is empty.
func (Undescribed) Description(context.Context) string { return "" }

// MarkdownDescription is empty.
func (Undescribed) MarkdownDescription(context.Context) string { return "" }

type textValidator struct {
	Undescribed
	isValid StringCheck
}

// Satisfies lets the empty string pass, which optional arguments take as unset.
func Satisfies(check StringCheck) validator.String { return textValidator{isValid: check} }

func (v textValidator) ValidateString(_ context.Context, req validator.StringRequest, resp *validator.StringResponse) {
	if value := req.ConfigValue.ValueString(); value != "" {
		if err := v.isValid(value); err != nil {
			resp.Diagnostics.AddAttributeError(req.Path, "Invalid value for "+req.Path.String(), Sentence(err))
		}
	}
}

// Arguments are those of one block, as validation sees them.
type Arguments map[string]attr.Value

// Given is false for an argument that is unknown, as it may yet be null.
func (a Arguments) Given(name string) bool {
	return !a.Absent(name) && !a[name].IsUnknown() && !a[name].Equal(types.BoolValue(false))
}

// Absent is true for null, "" and an empty list. It is false for an unknown argument.
func (a Arguments) Absent(name string) bool {
	list, isList := a[name].(types.List)
	return a[name].IsNull() || a[name].Equal(types.StringValue("")) || (isList && !list.IsUnknown() && len(list.Elements()) == 0)
}

// StringValue is "" for an argument that is null or unknown.
func (a Arguments) StringValue(name string) string {
	value, _ := a[name].(types.String)
	return value.ValueString()
}

type blockValidator struct {
	Undescribed
	check func(Arguments) error
}

// BlockSatisfies runs check on a block that is present and known.
func BlockSatisfies(check func(Arguments) error) validator.Object {
	return blockValidator{check: check}
}

func (v blockValidator) ValidateObject(_ context.Context, req validator.ObjectRequest, resp *validator.ObjectResponse) {
	if req.ConfigValue.IsNull() || req.ConfigValue.IsUnknown() {
		return
	}
	if err := v.check(req.ConfigValue.Attributes()); err != nil {
		resp.Diagnostics.AddAttributeError(req.Path, "Invalid "+req.Path.String()+" block", Sentence(err))
	}
}

// Requires is Arguments.Require as a validator.
func Requires(names ...string) validator.Object {
	return BlockSatisfies(func(a Arguments) error { return a.Require(names...) })
}

// Require fails if any of the named arguments is absent.
func (a Arguments) Require(names ...string) error {
	if missing := slices.DeleteFunc(slices.Sorted(slices.Values(names)), func(name string) bool { return !a.Absent(name) }); len(missing) > 0 {
		return fmt.Errorf("this block needs %s", strings.Join(missing, " and "))
	}
	return nil
}

// AtMostOneOf is Arguments.AtMostOneOf as a validator.
func AtMostOneOf(names ...string) validator.Object {
	return BlockSatisfies(func(a Arguments) error { return a.AtMostOneOf(names...) })
}

// AtMostOneOf fails if two of the named arguments are given.
func (a Arguments) AtMostOneOf(names ...string) error {
	if given := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !a.Given(name) }); len(given) > 1 {
		return fmt.Errorf("set only one of %s", strings.Join(given, " and "))
	}
	return nil
}

// ExactlyOneOf fails if all of the named arguments are absent, or if two are given.
func (a Arguments) ExactlyOneOf(names ...string) error {
	if !slices.ContainsFunc(names, func(name string) bool { return !a.Absent(name) }) {
		return fmt.Errorf("set one of %s", strings.Join(names, " or "))
	}
	return a.AtMostOneOf(names...)
}
