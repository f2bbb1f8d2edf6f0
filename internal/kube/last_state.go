package kube

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
)

// LastState waits until obj is deleted, and returns it as it was then. It replays the changes since obj was read,
// so the deletion may already have happened. It returns nil if ctx ends first, or if no watch has seen the deletion.
func LastState(ctx context.Context, store Store, obj *Object) *Object {
	ref, version := RefOf(obj), obj.GetResourceVersion()
	query := Query{Type: ref.Type, Namespace: ref.Namespace, Fields: fields.OneTermEqualSelector("metadata.name", ref.Name).String()}
	var backoff Backoff
	for {
		deleted, err := watchForDeletion(ctx, store, query, &version)
		switch class := Classify(err); {
		case deleted != nil && deleted.GetUID() == obj.GetUID():
			return deleted
		case deleted != nil, class == Forbidden, class == Unsupported:
			return nil
		case apierrors.IsResourceExpired(err), apierrors.IsGone(err):
			if objects, current, err := store.List(ctx, query); err == nil && len(objects) == 0 {
				return nil
			} else if err == nil {
				version = current
			}
		}
		if !backoff.Sleep(ctx) {
			return nil
		}
	}
}

// watchForDeletion advances version for as long as one watch lasts. It returns nil if that ends with no deletion.
func watchForDeletion(ctx context.Context, store Store, query Query, version *string) (deleted *Object, err error) {
	ctx, cancel := context.WithTimeout(ctx, watchTimeout+requestTimeout)
	defer cancel()
	stream, err := store.Watch(ctx, query, *version)
	if err != nil {
		return nil, err
	}
	defer stream.Stop()
	for event := range stream.ResultChan() {
		obj, ok := event.Object.(*Object)
		switch {
		case !ok || event.Type == watch.Error:
			return nil, apierrors.FromObject(event.Object)
		case event.Type == watch.Deleted:
			return obj, nil
		}
		*version = obj.GetResourceVersion()
	}
	return nil, nil //nolint:nilnil // The server ends each watch after a while.
}
