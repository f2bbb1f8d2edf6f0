package provider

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
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// failure is the context in which an error is told to the user.
type failure struct {
	// summary serves errors that bring none of their own.
	summary string
	// typeName and id fill the import block.
	typeName, id string
	// after says what state the error leaves things in.
	after string
}

func (f failure) diagnostic(err error) diag.Diagnostic {
	summary, detail := f.summary, paragraphs(sentence(err), nextStep(err))
	if notReady, ok := errors.AsType[*readiness.NotReadyError](err); ok {
		summary, detail = notReady.Summary(), notReady.Detail()
	}
	if exists, ok := errors.AsType[*lifecycle.ExistsError](err); ok {
		detail = paragraphs(sentence(exists), "To manage it with this resource, import it:",
			fmt.Sprintf("  import {\n    to = %s.<name>\n    id = %q\n  }", f.typeName, f.id),
			"Otherwise choose another name. With create_before_destroy, a replacement needs a new name too.")
	}
	return diag.NewErrorDiagnostic(summary, paragraphs(detail, f.after))
}

func nextStep(err error) string {
	missing, noNamespace := errors.AsType[*lifecycle.NoNamespaceError](err)
	switch {
	case noNamespace && missing.Ref.Type == kinds.ControlPlane:
		return "A group is a namespace of the Space. Correct group, or create it first with idp_spaces_group."
	case noNamespace && (missing.Ref.Type == kinds.Application || missing.Ref.Type == kinds.ApplicationSet):
		return kinds.ArgoCDNamespaceHint
	case noNamespace:
		return "Create the namespace first, or correct its name."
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

func unfinishedNote(object string) string {
	return object + " is left in place, marked as an unfinished create. Run apply again to resume it. " +
		"Until then it is not in state, so destroy cannot remove it."
}

// sentence capitalises a Go error, unless it starts with an argument's name, and ends it.
func sentence(err error) string {
	message := err.Error()
	first, _, _ := strings.Cut(message, " ")
	if message != "" && !strings.ContainsAny(first, "_./") && message[0] < 0x80 {
		message = strings.ToUpper(message[:1]) + message[1:]
	}
	if lastLine := message[strings.LastIndex(message, "\n")+1:]; strings.HasSuffix(message, ".") || strings.HasPrefix(lastLine, " ") {
		return message
	}
	return message + "."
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
