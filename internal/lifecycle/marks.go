// Package lifecycle creates, resumes, updates, hands over, refreshes and deletes the Kubernetes objects
// of a resource, in such a way that a failed run is fixed by running it again.
//
// Every write leaves a mark on the object, and Finish removes it once the caller's wait is over.
// The mark lives on the object because nothing else survives a failed create or a killed process.
package lifecycle

import (
	"crypto/sha256"
	"fmt"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// The marks are a released format: later versions must go on reading them.
const (
	// MarkPrefix starts the key of every annotation that the provider writes for itself.
	MarkPrefix = kinds.MarkPrefix
	// UnfinishedCreate holds the owner that may resume the create. The owner may be empty.
	UnfinishedCreate = MarkPrefix + "unfinished-create"
	// UnfinishedUpdate says that the wait after the last update has not succeeded.
	UnfinishedUpdate = MarkPrefix + "unfinished-update"
	// UnfinishedWrite goes with either of those, and holds a writeRecord.
	UnfinishedWrite = MarkPrefix + "unfinished-write"
	// OwnerMark holds the owner of the last finished write. The owner may be empty.
	OwnerMark = MarkPrefix + "owner"
	// Erased is the value of a mark that no longer counts, where an API cannot remove an annotation.
	Erased = "<erased>"
)

// Settled reports whether the last write to obj was followed by a successful wait.
func Settled(obj *kube.Object) bool {
	_, updating := markOf(obj, UnfinishedUpdate)
	return !IsUnfinishedCreate(obj) && !updating
}

func markOf(obj *kube.Object, key string) (value string, present bool) {
	value, present = kube.Map(obj.Object, "metadata", markField(obj))[key].(string)
	return value, present && value != Erased
}

// markField is labels for a Namespace, because the Spaces API refuses annotations on a group.
func markField(obj *kube.Object) string {
	if kube.RefOf(obj).Type == kube.Namespace {
		return "labels"
	}
	return "annotations"
}

// ownerMark is the owner as the mark holds it. A label cannot hold any text, so it holds a digest.
func (m Manager) ownerMark(obj *kube.Object) string {
	if m.Owner == "" || markField(obj) != "labels" {
		return m.Owner
	}
	return ownerDigest(m.Owner)
}

func ownerDigest(name string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(name))) }

func mark(obj *kube.Object, key, value string) {
	kube.Set(obj.Object, value, "metadata", markField(obj), key)
}

func withoutMarks(obj *kube.Object) kube.Fields {
	return kube.Fields{"metadata": kube.Fields{markField(obj): kube.Fields{UnfinishedCreate: nil, UnfinishedUpdate: nil, UnfinishedWrite: nil}}}
}

// MayResume reports whether obj is an unfinished create of this owner's.
func (m Manager) MayResume(obj *kube.Object) bool {
	owner, unfinished := markOf(obj, UnfinishedCreate)
	return unfinished && owner == m.ownerMark(obj)
}
