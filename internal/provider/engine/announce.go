package engine

import (
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/idp-bridge/terraform-provider-idp/internal/notify"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// announce sends the operation's waits to the receiver of the notify block, if there is one.
func (op *Operation) announce(resource notify.Resource) *Operation {
	notifier := op.session.Notifier
	if notifier == nil {
		return op
	}
	op.Waiter.Observe = func(report readiness.Report) {
		notifier.Tell(resource, report)
		if err := notifier.TakeLoss(); err != nil {
			op.Waiter.Warn("An event did not reach the notify block's receiver", paragraphs(tfschema.Sentence(err),
				"The run is not affected, and later events are still tried. Check the block's url and token, and the receiver. "+
					"TF_LOG_PROVIDER=WARN logs each event that is lost."))
		}
	}
	op.Lifecycle.Waiter.Observe = op.Waiter.Observe
	return op
}

// AnnounceGate is for a type whose whole job is to wait. Its result is posted even if everything is ready at once.
func (op *Operation) AnnounceGate(typeSuffix, operation string) *Operation {
	return op.announce(notify.Resource{Type: TypePrefix + typeSuffix, Operation: operation, OnlyWaits: true})
}

// AnnounceOpen is for an ephemeral resource.
func (op *Operation) AnnounceOpen(typeSuffix, id string) *Operation {
	return op.announce(notify.Resource{Type: TypePrefix + typeSuffix, ID: id, Operation: "open"})
}

// announce takes the plan or the state. An update gives the state as well, as the old spec may still be in the object's status.
func (r *managedResource[M]) announce(op *Operation, operation string, versions ...tftypes.Value) {
	op.announce(notify.Resource{Type: r.typeName, ID: r.idOf(versions[0]), Operation: operation,
		Sensitive: slices.ContainsFunc(versions, func(version tftypes.Value) bool {
			return tfschema.AttributesOf(version)["sensitive"].Equal(tftypes.NewValue(tftypes.Bool, true))
		})})
}
