package argocd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// The names of our entries in an operation's info. Later runs read them, so they are a released format.
const (
	// requestInfo holds the id that tells our sync from the one before it.
	requestInfo = "terraform-request"
	// retryInfo marks the retry of an automated sync, which Argo CD's API records as a person's.
	retryInfo = "terraform-retry"
	// endedInfo marks a sync that we, and not a person, have terminated.
	endedInfo = "terraform-ended"
)

const (
	// confirmAfter outlasts a write of the status that Argo CD had begun. That has no precondition, and undoes a termination.
	confirmAfter = time.Second
	// maxTerminations is how often one sync's termination is sent.
	maxTerminations = 3
)

var (
	errStillRunning = errors.New("each termination was overwritten by Argo CD")
	errSyncRunning  = errors.New("another sync is running")
	errPrunesAll    = errors.New("its source yields no manifests, so a sync that prunes would delete every object that it has deployed")
)

// ownSync is one sync that we ask for.
type ownSync struct {
	ref clusters.Ref
	uid types.UID
	id  string
}

func newOwnSync(node *readiness.Node) ownSync {
	return ownSync{ref: node.Ref, uid: node.Object.GetUID(), id: string(uuid.NewUUID())}
}

func infoOf(operation kube.Fields, name string) string {
	for _, info := range kube.Maps(operation, "info") {
		if kube.String(info, "name") == name {
			return kube.String(info, "value")
		}
	}
	return ""
}

func addInfo(operation kube.Fields, name, value string) {
	kube.SetList(operation, append(kube.Maps(operation, "info"), kube.Fields{"name": name, "value": value}), "info")
}

// isRequested reports whether the sync is waiting or running.
func (s ownSync) isRequested(app *kube.Object) bool {
	return infoOf(kube.Map(app.Object, "operation"), requestInfo) == s.id
}

// isRecorded reports whether the Application's operationState is about the sync.
func (s ownSync) isRecorded(app *kube.Object) bool {
	return infoOf(kube.Map(app.Object, "status", "operationState", "operation"), requestInfo) == s.id
}

// newOperation copies the options from the sync policy, because Argo CD reads them from the operation alone.
// A nil prune does what automated sync would.
func newOperation(app *kube.Object, prune *bool) (kube.Fields, error) {
	policy := kube.Map(app.Object, "spec", "syncPolicy")
	if prune == nil {
		automated := ReadApplication(app).Automated
		prune = new(automated != nil && automated.Prune)
	}
	operation := kube.Fields{"initiatedBy": kube.Fields{"username": kube.FieldManager}, "sync": kube.Fields{}}
	kube.SetList(operation, kube.Strings(policy, "syncOptions"), "sync", "syncOptions")
	retry := maps.Clone(kube.Map(policy, "retry"))
	if retry != nil {
		operation["retry"] = retry
	}
	if !*prune {
		return operation, nil
	}
	// Argo CD makes this test for its automated syncs only.
	if prunesAll(app) && !kube.Bool(policy, "automated", "allowEmpty") {
		return nil, errPrunesAll
	}
	kube.Set(operation, true, "sync", "prune")
	pinRevision(operation, app) // The test says nothing about a later commit.
	delete(retry, "refresh")    // With it, Argo CD drops the revision at the first retry.
	return operation, nil
}

// limitTo makes an operation a selective sync.
func limitTo(operation kube.Fields, app *kube.Object, objects []kube.Ref) {
	kube.SetList(operation, kube.MapSlice(objects, func(ref kube.Ref) kube.Fields {
		return kube.Fields{"group": ref.GroupKind().Group, "kind": ref.Kind, "namespace": ref.Namespace, "name": ref.Name}
	}), "sync", "resources")
	// Argo CD can call an object Synced that it has never applied.
	options := slices.DeleteFunc(kube.Strings(operation, "sync", "syncOptions"), func(option string) bool { return option == "ApplyOutOfSyncOnly=true" })
	delete(kube.Map(operation, "sync"), "syncOptions")
	kube.SetList(operation, options, "sync", "syncOptions")
	// Automated sync takes any sync for its attempt at the whole commit, so this one must not claim a later commit.
	pinRevision(operation, app)
}

func prunesAll(app *kube.Object) bool {
	resources := slices.DeleteFunc(kube.Maps(app.Object, "status", "resources"), func(r kube.Fields) bool { return kube.Bool(r, "hook") })
	return len(resources) > 0 && !slices.ContainsFunc(resources, func(r kube.Fields) bool { return !kube.Bool(r, "requiresPruning") })
}

// pinRevision makes the operation sync the revision that Argo CD has compared. Argo CD's API drops it,
// because it refuses a revision for an Application with automated sync.
func pinRevision(operation kube.Fields, app *kube.Object) {
	kube.SetNonZero(operation, kube.String(app.Object, "status", "sync", "revision"), "sync", "revision")
	kube.SetList(operation, kube.Strings(app.Object, "status", "sync", "revisions"), "sync", "revisions")
}

// startSync requests the operation that build makes from the Application as the server has it now. It may be
// called again after an error, and never starts the sync twice.
func (h Hub) startSync(ctx context.Context, sync ownSync, build func(app *kube.Object) (kube.Fields, error)) error {
	var refusal error
	err := h.Lifecycle.Edit(ctx, sync.ref, sync.uid, func(app *kube.Object) kube.Fields {
		refusal = nil
		if sync.isRequested(app) || sync.isRecorded(app) {
			return nil // The reply to an earlier request was lost.
		}
		if app.Object["operation"] != nil {
			refusal = errSyncRunning
			return nil
		}
		var operation kube.Fields
		if operation, refusal = build(app); refusal != nil {
			return nil
		}
		addInfo(operation, requestInfo, sync.id)
		// The controller would take a finished operationState for the answer to this request.
		return kube.Fields{"operation": operation, "status": kube.Fields{"operationState": nil}}
	})
	switch {
	case err == nil:
		return refusal
	case strings.Contains(err.Error(), "another operation is already in progress"):
		return errSyncRunning // Argo CD's API has no code of its own for this.
	}
	return err
}

// endSyncs terminates those of our syncs that have not ended. Left alone, one could deploy hours after the
// run has failed, when a sync window opens or a retry succeeds.
func (h Hub) endSyncs(ctx context.Context, syncs ...ownSync) {
	ctx, cancel := lifecycle.ForUndo(ctx)
	defer cancel()
	for sent := 0; len(syncs) > 0; sent++ {
		if sent > 0 {
			time.Sleep(confirmAfter)
		}
		syncs = slices.DeleteFunc(slices.Clone(syncs), func(sync ownSync) bool { return !h.terminate(ctx, sync, sent) })
	}
}

// terminate reports whether it has sent a termination, which then needs confirming. Otherwise it tells the user
// how the sync has ended. sent counts the earlier terminations.
func (h Hub) terminate(ctx context.Context, sync ownSync, sent int) bool {
	var running, succeeded bool
	err := h.Lifecycle.Edit(ctx, sync.ref, sync.uid, func(app *kube.Object) kube.Fields {
		patch := sync.termination(app)
		running = patch != nil
		succeeded = sync.isRecorded(app) && kube.String(app.Object, "status", "operationState", "phase") == "Succeeded"
		if sent == maxTerminations {
			return nil
		}
		return patch
	})
	if err == nil && running && sent == maxTerminations {
		err = errStillRunning
	}
	switch {
	case err != nil:
		h.Lifecycle.Warn(fmt.Sprintf("A sync of %s may still run", sync.ref), fmt.Sprintf(
			"This run asked for it, and could not terminate it: %v.\n\nIf it should not go on, terminate it in Argo CD.", err))
	case running:
		return true
	case sent > 0 && succeeded:
		h.Lifecycle.Warn(fmt.Sprintf("The sync of %s succeeded after the wait had ended", sync.ref),
			"This run started it, and it finished before it could be terminated.")
	case sent > 0:
		h.Lifecycle.Warn(fmt.Sprintf("The sync of %s was terminated", sync.ref),
			"This run started it, and it had not finished when the wait ended. What it has applied so far stays.")
	}
	return false
}

// termination is the patch that terminates the sync. It is nil if the sync is over, or is ending already.
func (s ownSync) termination(app *kube.Object) kube.Fields {
	if !s.isRequested(app) || (s.isRecorded(app) && kube.String(app.Object, "status", "operationState", "phase") != "Running") {
		return nil
	}
	patch := terminating(kube.Map(app.DeepCopy().Object, "operation"))
	if !s.isRecorded(app) {
		kube.Set(patch, time.Now().UTC().Format(time.RFC3339), "status", "operationState", "startedAt") // The schema requires it.
	}
	return patch
}

// terminating is the patch that terminates an operation, and records that we did.
func terminating(operation kube.Fields) kube.Fields {
	addInfo(operation, endedInfo, "true")
	return kube.Fields{"status": kube.Fields{"operationState": kube.Fields{"phase": "Terminating", "operation": operation}}}
}
