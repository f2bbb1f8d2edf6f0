package tfschema

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// Undescribed serves validators whose rule is in the attribute's own description.
type Undescribed struct{}

func (Undescribed) Description(context.Context) string         { return "" }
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

func (a Arguments) Absent(name string) bool {
	list, isList := a[name].(types.List)
	return a[name].IsNull() || a[name].Equal(types.StringValue("")) || (isList && !list.IsUnknown() && len(list.Elements()) == 0)
}

func (a Arguments) StringValue(name string) string {
	value, _ := a[name].(types.String)
	return value.ValueString()
}

type blockValidator struct {
	Undescribed
	check func(Arguments) error
}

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

func Requires(names ...string) validator.Object {
	return BlockSatisfies(func(a Arguments) error { return a.Require(names...) })
}

func (a Arguments) Require(names ...string) error {
	if missing := slices.DeleteFunc(slices.Sorted(slices.Values(names)), func(name string) bool { return !a.Absent(name) }); len(missing) > 0 {
		return fmt.Errorf("this block needs %s", strings.Join(missing, " and "))
	}
	return nil
}

func AtMostOneOf(names ...string) validator.Object {
	return BlockSatisfies(func(a Arguments) error { return a.AtMostOneOf(names...) })
}

func (a Arguments) AtMostOneOf(names ...string) error {
	if given := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !a.Given(name) }); len(given) > 1 {
		return fmt.Errorf("set only one of %s", strings.Join(given, " and "))
	}
	return nil
}

func (a Arguments) ExactlyOneOf(names ...string) error {
	if !slices.ContainsFunc(names, func(name string) bool { return !a.Absent(name) }) {
		return fmt.Errorf("set one of %s", strings.Join(names, " or "))
	}
	return a.AtMostOneOf(names...)
}

func IsDNSLabel(value string) error {
	if len(validation.IsDNS1123Label(value)) > 0 {
		return fmt.Errorf("%q is not a valid name: use at most 63 lower-case letters, digits and hyphens, with a letter or digit at each end", value)
	}
	return nil
}

func IsObjectName(value string) error {
	if len(validation.IsDNS1123Subdomain(value)) > 0 {
		return fmt.Errorf("%q is not a valid name: use at most 253 lower-case letters, digits, hyphens and dots, with a letter or digit at each end", value)
	}
	return nil
}

// IsPathSegment is as loose as Kubernetes: some kinds allow names such as system:controller.
func IsPathSegment(name string) error {
	if strings.ContainsAny(name, "/%") || name == "." || name == ".." {
		return fmt.Errorf("%q cannot be an object's name: give the namespace in its own argument", name)
	}
	return nil
}

func isMetadataKey(key string) error {
	if strings.HasPrefix(key, lifecycle.MarkPrefix) {
		return fmt.Errorf("keys that start with %s are the provider's own: use another", lifecycle.MarkPrefix)
	}
	if problems := validation.IsQualifiedName(key); len(problems) > 0 {
		return fmt.Errorf("%q is not a valid key: %s", key, problems[0])
	}
	return nil
}

func isLabelValue(value string) error {
	if len(validation.IsValidLabelValue(value)) > 0 {
		return fmt.Errorf("%q is not a valid label value: use at most 63 letters, digits, '-', '_' and '.', or put it in an annotation", value)
	}
	return nil
}

func IsSelector(value string) error {
	if _, err := labels.Parse(value); err != nil {
		return fmt.Errorf(`this is not a label selector such as "app=web,tier in (a,b)": %w`, err)
	}
	return nil
}

// IsManifestSelector is isSelector for one that a manifest has to hold.
func IsManifestSelector(value string) error {
	_, err := kube.SelectorFields(value)
	return err
}

func IsDataKey(key string) error {
	if problems := validation.IsConfigMapKey(key); len(problems) > 0 {
		return errors.New(problems[0])
	}
	return nil
}

func IsDuration(value string) error {
	if parsed, err := time.ParseDuration(value); err != nil || parsed < 0 {
		return fmt.Errorf(`%q is not a duration: write a number and a unit, such as "30s", "5m" or "1h30m"`, value)
	}
	return nil
}

func IsClusterBlockName(name string) error {
	if strings.Contains(name, "/") {
		return errors.New("a name with a slash means a control plane: choose one without")
	}
	return clusters.ValidateName(name)
}

func IsAPIVersion(value string) error {
	_, err := kube.ParseAPIVersion(value)
	return err
}

func IsServer(value string) error {
	_, err := kube.CleanServer(value)
	return err
}

func IsPEM(value string) error {
	_, err := kube.CleanPEM("this", value)
	return err
}

func IsRepositoryURL(value string) error {
	if strings.TrimSpace(value) != value {
		return errors.New("the URL starts or ends with white space: remove it, with trimspace() if it comes from a file")
	}
	// Over HTTP a user name alone is often a token. Over SSH it is an account such as git.
	if parsed, err := url.Parse(value); err == nil && parsed.User != nil {
		const longestAccountName = 30
		if _, hasPassword := parsed.User.Password(); hasPassword || (parsed.Scheme != "ssh" && len(parsed.User.Username()) > longestAccountName) {
			return errors.New("the URL holds a credential, which would be stored in state: register the repository's credential with Argo CD instead")
		}
	}
	return nil
}
