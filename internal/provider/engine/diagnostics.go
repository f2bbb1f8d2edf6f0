package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// Failure is the context in which an error is told to the user.
type Failure struct {
	// Summary serves errors that bring none of their own.
	Summary string
	// typeName and id fill the import block.
	typeName, id string
	// Aftermath says what state the error leaves things in.
	Aftermath string
}

// Diagnostic turns err into a summary, its cause and the next step.
func (f Failure) Diagnostic(err error) diag.Diagnostic {
	summary, detail := f.Summary, paragraphs(tfschema.Sentence(err), nextStep(err))
	if notReady, ok := errors.AsType[*readiness.NotReadyError](err); ok {
		summary, detail = notReady.Summary(), notReady.Detail()
	}
	if exists, ok := errors.AsType[*lifecycle.ExistsError](err); ok {
		detail = paragraphs(tfschema.Sentence(exists), "To manage it with this resource, import it:",
			fmt.Sprintf("  import {\n    to = %s.<name>\n    id = %s\n  }", f.typeName, kube.QuoteHCL(f.id)),
			"Otherwise choose another name. With create_before_destroy, a replacement needs a new name too.")
	}
	return diag.NewErrorDiagnostic(summary, paragraphs(detail, f.Aftermath))
}

func nextStep(err error) string {
	missing, noNamespace := errors.AsType[*lifecycle.NoNamespaceError](err)
	switch {
	case noNamespace:
		return kinds.MissingNamespaceHint(missing.Ref.Type)
	case errors.Is(err, clusters.ErrUnknown):
		return "Apply what the connection depends on first, with -target."
	case errors.Is(err, context.Canceled):
		return "The run was interrupted."
	}
	switch kube.Classify(err) {
	case kube.Transient:
		return "Check that the server is up and that this machine can reach it, then run again."
	case kube.Untrusted:
		return "Check the connection's credential and CA certificate."
	case kube.Forbidden:
		return "If this is about a permission, grant it to the provider's identity, then run again."
	default:
		return ""
	}
}

// unfinishedNote tells what a create that failed with err has left behind. It is "" if that is nothing.
func unfinishedNote(left []clusters.Ref, err error) string {
	const maxNamed = 10
	var rejected string
	if unfinished, ok := errors.AsType[*lifecycle.UnfinishedError](err); ok {
		left = append(left, unfinished.Ref)
		rejected = " If it cannot take the edited configuration, delete it with kubectl first."
	}
	if len(left) == 0 {
		return ""
	}
	subject := strings.Join(kube.MapSlice(left, clusters.Ref.String), " and ") + " is"
	if len(left) > maxNamed {
		subject = fmt.Sprintf("%d objects are", len(left))
	} else if len(left) > 1 {
		subject = strings.TrimSuffix(subject, "is") + "are"
	}
	return fmt.Sprintf("%s left in place as an unfinished create. Run apply again to resume it. "+
		"Until then it is not in state, so destroy cannot remove it. "+
		`For short-lived environments, set on_failed_create = "taint" in the provider block.%s`,
		subject, rejected)
}

func paragraphs(parts ...string) string {
	var present []string
	for _, part := range parts {
		if part != "" {
			present = append(present, part)
		}
	}
	return strings.Join(present, "\n\n")
}
