// Package lifecycle creates, resumes, updates, reads and deletes one Kubernetes object, in such a
// way that a failed run is mended by running it again.
//
// Every write leaves a mark on the object, and Finish removes it once the caller's wait is over.
// The mark lives on the object because nothing else survives a failed create or a killed process.
package lifecycle

import (
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// The marks are a released format: later versions must go on reading them.
const (
	// MarkPrefix starts the key of every annotation that the provider writes for itself.
	MarkPrefix = "idp-bridge.io/"
	// UnfinishedCreate holds the owner that may resume the create. The owner may be empty.
	UnfinishedCreate = MarkPrefix + "unfinished-create"
	// UnfinishedUpdate says that the wait after the last update has not succeeded.
	UnfinishedUpdate = MarkPrefix + "unfinished-update"
	// Erased is the value of a mark that no longer counts, where an API cannot remove an annotation.
	Erased = "<erased>"
)

// Settled reports whether the last write to obj was followed by a successful wait.
func Settled(obj *kube.Object) bool {
	_, creating := markOf(obj, UnfinishedCreate)
	_, updating := markOf(obj, UnfinishedUpdate)
	return !creating && !updating
}

func markOf(obj *kube.Object, mark string) (value string, present bool) {
	value, present = obj.GetAnnotations()[mark]
	return value, present && value != Erased
}

func withoutMarks() kube.Fields {
	return kube.Fields{"metadata": kube.Fields{"annotations": kube.Fields{UnfinishedCreate: nil, UnfinishedUpdate: nil}}}
}

// MayResume reports whether obj is an unfinished create of this owner's.
func (m Manager) MayResume(obj *kube.Object) bool {
	owner, unfinished := markOf(obj, UnfinishedCreate)
	return unfinished && owner == m.Owner
}
