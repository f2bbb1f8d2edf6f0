package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/idp-bridge/terraform-provider-idp/internal/redact"
)

// Every state passes through this file on its way to Terraform, whatever its type.

// HideCredentials returns state without the credentials that a cluster has brought into it, and warns if there
// were any. given is the configuration, plan or earlier state from which it was made.
func HideCredentials(given, state tftypes.Value, diags *diag.Diagnostics) tftypes.Value {
	hidden, places := withoutNewCredentials(given, state)
	if len(places) > 0 {
		diags.AddWarning("A credential was kept out of state", fmt.Sprintf(
			"The cluster's value for %s holds a credential, which is stored as %s. Whatever uses that value gets it in this form. "+
				"Move the credential to a Secret, and pass that on with idp_secret_sync.", strings.Join(places, ", "), redact.Placeholder))
	}
	return hidden
}

// refuseImportedCredentials fails for the result of an import that holds a credential. Hiding it would not do:
// a configuration generated from that state would write the placeholder over a URL that works.
func refuseImportedCredentials(seed, state tftypes.Value) error {
	_, places := withoutNewCredentials(seed, state)
	if len(places) == 0 {
		return nil
	}
	// A manifest only repeats the arguments.
	if arguments := slices.DeleteFunc(slices.Clone(places), func(place string) bool { return strings.HasSuffix(place, "manifest") }); len(arguments) > 0 {
		places = arguments
	}
	return fmt.Errorf("it has a credential in %s, which would be stored in state.\n\n"+
		"Take the credential out of the object on the cluster, then run again. For Argo CD it belongs in the password of a repository "+
		"or a credential template, for Fleet in the GitRepo's client Secret, and otherwise in a Secret that the object refers to",
		strings.Join(places, ", "))
}

// withoutNewCredentials also names the attributes that it has changed.
func withoutNewCredentials(given, state tftypes.Value) (hidden tftypes.Value, places []string) {
	var redactor redact.Redactor
	mapStrings(given, func(at *tftypes.AttributePath, text string) string {
		redactor.Keep(lastName(at), text)
		return text
	})
	hidden = mapStrings(state, func(at *tftypes.AttributePath, text string) string {
		redacted := redactor.Field(lastName(at), text)
		if redacted != text {
			places = append(places, describePath(at))
		}
		return redacted
	})
	slices.Sort(places)
	return hidden, places
}

// mapStrings replaces each known string in value.
func mapStrings(value tftypes.Value, edit func(at *tftypes.AttributePath, text string) string) tftypes.Value {
	// Transform fails only if the callback does, or if a value changes its type.
	edited, _ := tftypes.Transform(value, func(at *tftypes.AttributePath, v tftypes.Value) (tftypes.Value, error) {
		var text string
		if v.IsKnown() && !v.IsNull() && v.Type().Is(tftypes.String) && v.As(&text) == nil {
			v = tftypes.NewValue(tftypes.String, edit(at, text))
		}
		return v, nil
	})
	return edited
}

func lastName(at *tftypes.AttributePath) string {
	switch step := at.LastStep().(type) {
	case tftypes.AttributeName:
		return string(step)
	case tftypes.ElementKeyString:
		return string(step)
	}
	return ""
}

// describePath writes a path as HCL does: source[0].repo_url.
func describePath(at *tftypes.AttributePath) string {
	var text strings.Builder
	for _, step := range at.Steps() {
		switch step := step.(type) {
		case tftypes.AttributeName:
			fmt.Fprintf(&text, ".%s", step)
		case tftypes.ElementKeyString:
			fmt.Fprintf(&text, "[%q]", step)
		case tftypes.ElementKeyInt:
			fmt.Fprintf(&text, "[%d]", step)
		}
	}
	return strings.TrimPrefix(text.String(), ".")
}
