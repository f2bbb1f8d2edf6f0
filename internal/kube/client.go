package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

const (
	requestTimeout = 30 * time.Second
	// watchTimeout limits how long a dead connection that was never closed can hide a change.
	watchTimeout = 5 * time.Minute
)

// Client is the Store for a Kubernetes API server.
type Client struct {
	// NoWatch makes Watch fail as Unsupported without a request, for an API that does not serve watches.
	NoWatch bool

	rest    rest.Interface
	dynamic dynamic.Interface
	// resources maps a Type to its metav1.APIResource.
	resources sync.Map
	// discovering lets concurrent first requests for one kind share one discovery request.
	discovering singleflight.Group
}

// NewClient returns a client for config. It sends no request.
func NewClient(config *rest.Config) (*Client, error) {
	config = dynamic.ConfigFor(config)
	config.UserAgent = FieldManager
	config.WarningHandler = rest.NoWarnings{}
	if config.QPS == 0 {
		config.QPS = -1 // The server sheds load with Retry-After, which client-go honours.
	}
	slots := make(chan struct{}, maxInFlight)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return boundedTransport{slots, next} })
	client, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("setting up the client for %s: %w", config.Host, err)
	}
	return &Client{rest: client, dynamic: dynamic.New(client)}, nil
}

// Get implements Store.
func (c *Client) Get(ctx context.Context, ref Ref) (*Object, error) {
	return c.onObject(ctx, ref, func(ctx context.Context, api dynamic.ResourceInterface) (*Object, error) {
		return api.Get(ctx, ref.Name, metav1.GetOptions{})
	})
}

// List implements Store.
func (c *Client) List(ctx context.Context, query Query) ([]*Object, string, error) {
	api, _, err := c.resource(ctx, query.Type, query.Namespace)
	if err != nil {
		return nil, "", err
	}
	list, err := retry(ctx, func(ctx context.Context) (*unstructured.UnstructuredList, error) {
		return api.List(ctx, metav1.ListOptions{LabelSelector: query.Labels, FieldSelector: query.Fields})
	})
	if err != nil {
		return nil, "", err
	}
	objects := make([]*Object, len(list.Items))
	for i := range list.Items {
		objects[i] = &list.Items[i]
	}
	return objects, list.GetResourceVersion(), nil
}

// Watch implements Store.
func (c *Client) Watch(ctx context.Context, query Query, resourceVersion string) (watch.Interface, error) {
	if c.NoWatch {
		return nil, apierrors.NewMethodNotSupported(schema.GroupResource{Resource: query.Kind}, "watch")
	}
	api, _, err := c.resource(ctx, query.Type, query.Namespace)
	if err != nil {
		return nil, err
	}
	return api.Watch(ctx, metav1.ListOptions{
		LabelSelector:       query.Labels,
		FieldSelector:       query.Fields,
		ResourceVersion:     resourceVersion,
		AllowWatchBookmarks: true,
		TimeoutSeconds:      new(int64(watchTimeout.Seconds())),
	})
}

// Create implements Store. It applies where it can, because fields written by a POST stay owned by
// that POST and a later apply could not remove them.
func (c *Client) Create(ctx context.Context, obj *Object) (*Object, error) {
	guarded := obj.DeepCopy()
	OnlyIfAbsent(guarded)
	created, err := c.Apply(ctx, guarded)
	if Classify(err) != Unsupported {
		return created, err
	}
	return c.onObject(ctx, RefOf(obj), func(ctx context.Context, api dynamic.ResourceInterface) (*Object, error) {
		return api.Create(ctx, obj, metav1.CreateOptions{FieldManager: FieldManager, FieldValidation: metav1.FieldValidationStrict})
	})
}

// OnlyIfAbsent makes an apply of obj fail with a conflict if the object exists, so that of two racing
// creators exactly one succeeds. An apply that creates ignores resourceVersion, and no stored object has this one.
func OnlyIfAbsent(obj *Object) { obj.SetResourceVersion("1") }

// Apply implements Store.
func (c *Client) Apply(ctx context.Context, obj *Object) (*Object, error) {
	return c.onObject(ctx, RefOf(obj), func(ctx context.Context, api dynamic.ResourceInterface) (*Object, error) {
		return api.Apply(ctx, obj.GetName(), obj, metav1.ApplyOptions{FieldManager: FieldManager, Force: true})
	})
}

// Patch implements Store.
func (c *Client) Patch(ctx context.Context, ref Ref, patch Fields) (*Object, error) {
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, fmt.Errorf("encoding a patch for %s: %w", ref, err)
	}
	return c.onObject(ctx, ref, func(ctx context.Context, api dynamic.ResourceInterface) (*Object, error) {
		return api.Patch(ctx, ref.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: FieldManager})
	})
}

// Delete implements Store.
func (c *Client) Delete(ctx context.Context, ref Ref, uid types.UID) error {
	_, err := c.onObject(ctx, ref, func(ctx context.Context, api dynamic.ResourceInterface) (*Object, error) {
		return nil, api.Delete(ctx, ref.Name, metav1.DeleteOptions{
			Preconditions:     &metav1.Preconditions{UID: &uid},
			PropagationPolicy: new(metav1.DeletePropagationBackground),
		})
	})
	return err
}

type objectRequest func(context.Context, dynamic.ResourceInterface) (*Object, error)

// onObject discovers the resource that holds ref, and sends a request to it with retries.
func (c *Client) onObject(ctx context.Context, ref Ref, call objectRequest) (*Object, error) {
	api, namespaced, err := c.resource(ctx, ref.Type, ref.Namespace)
	if err != nil {
		return nil, err
	}
	if namespaced && ref.Namespace == "" {
		return nil, fmt.Errorf("%s is a namespaced kind: give the namespace of %q", ref.Kind, ref.Name)
	}
	obj, err := retry(ctx, func(ctx context.Context) (*Object, error) { return call(ctx, api) })
	if Classify(err) == Transient && hasCode(err, http.StatusNotFound) {
		// The CRD may have been removed since discovery.
		c.resources.Delete(ref.Type)
	}
	return obj, err
}
