package kube

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
)

const (
	requestTimeout = 30 * time.Second
	// watchTimeout limits how long a dead connection that was never closed can hide a change.
	watchTimeout = 5 * time.Minute
	// pageSize is the same as kubectl's.
	pageSize = 500
	// maxPages ends a list whose server never stops offering another page.
	maxPages = 2000
)

// Client is the Store for a Kubernetes API server.
type Client struct {
	// Gateway is for an API that only resembles Kubernetes' own. A watch, an apply and any dry run fail as
	// Unsupported without a request, and a 404 that names nothing is checked against a list.
	Gateway bool
	// Explain, if set, may replace the error of a request that has failed for good.
	Explain func(error) error
	// BeforeWrite, if set, is called before each request that can change an object.
	BeforeWrite func()

	rest rest.Interface
	// kinds maps a Type to its servedKind.
	kinds sync.Map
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
	// These go under the wrappers that add credentials, so that they see each request as it is sent.
	guard := func(next http.RoundTripper) http.RoundTripper { return guardedTransport{impatientTransport{next}} }
	config.WrapTransport = transport.Wrappers(guard, config.WrapTransport)
	slots := make(chan struct{}, maxInFlight)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return boundedTransport{slots, next} })
	client, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("setting up the client for %s: %w", config.Host, err)
	}
	client.Client.Transport = pluginTransport{config.ExecProvider, client.Client.Transport}
	return &Client{rest: client}, nil
}

// Get implements Store.
func (c *Client) Get(ctx context.Context, ref Ref) (*Object, error) {
	if namespace := c.probe(ctx, ref); namespace != nil {
		return namespace, nil
	}
	return c.onObject(ctx, objectRequest{method: http.MethodGet, ref: ref})
}

// List implements Store. It reads the list in pages, which the server takes from one snapshot.
func (c *Client) List(ctx context.Context, query Query) (objects []*Object, resourceVersion string, err error) {
	size := 0
	err = c.eachPage(ctx, query, manyObjects, func(page listPage) error {
		objects, resourceVersion = append(objects, page.objects...), page.resourceVersion
		if size += page.size; size > maxPagedBytes {
			return responseTooLarge(maxPagedBytes)
		}
		return nil
	})
	if err != nil {
		return nil, "", err
	}
	return objects, resourceVersion, nil
}

// Pages implements Pager. It fails on a page above maxSmallPageBytes.
func (c *Client) Pages(ctx context.Context, query Query, visit func([]*Object) error) error {
	if c.Gateway {
		query.Fields = "" // A gateway need not know field selectors.
	}
	return c.eachPage(ctx, query, smallPage, func(page listPage) error { return visit(page.objects) })
}

func (c *Client) eachPage(ctx context.Context, query Query, shape responseShape, visit func(listPage) error) error {
	in, err := c.collectionOf(ctx, query.Type, query.Namespace)
	if err != nil {
		return err
	}
	var page listPage
	for range maxPages {
		if page, err = c.listPage(expecting(ctx, shape), in, query, page.continueToken); err != nil {
			return c.failed(in.Type, err)
		}
		if err := visit(page); err != nil || page.continueToken == "" {
			return err
		}
	}
	return fmt.Errorf("the list of each %s has more than the limit of %d pages: %s", query.Kind, maxPages, checkHost)
}

func (c *Client) listPage(ctx context.Context, in collection, query Query, continueToken string) (listPage, error) {
	request := c.selecting(in, query).Param("limit", strconv.Itoa(pageSize))
	setParam(request, "continue", continueToken)
	return retry(ctx, func(ctx context.Context) (listPage, error) {
		body, err := send(ctx, request)
		if err != nil {
			return listPage{}, in.checkNotFound(err, "")
		}
		return in.decodePage(body)
	})
}

// Watch implements Store.
func (c *Client) Watch(ctx context.Context, query Query, resourceVersion string) (watch.Interface, error) {
	if c.Gateway {
		return nil, apierrors.NewMethodNotSupported(schema.GroupResource{Resource: query.Kind}, "watch")
	}
	in, err := c.collectionOf(ctx, query.Type, query.Namespace)
	if err != nil {
		return nil, err
	}
	request := c.selecting(in, query).Param("watch", "true").Param("allowWatchBookmarks", "true").
		Param("timeoutSeconds", strconv.Itoa(int(watchTimeout.Seconds())))
	setParam(request, "resourceVersion", resourceVersion)
	stream, err := request.Stream(expecting(ctx, eventStream))
	if err != nil {
		return nil, c.failed(in.Type, in.checkNotFound(withoutWebPage(err), ""))
	}
	return newWatcher(in, stream), nil
}

func (c *Client) selecting(in collection, query Query) *rest.Request {
	request := c.request(http.MethodGet, in)
	setParam(request, "labelSelector", query.Labels)
	setParam(request, "fieldSelector", query.Fields)
	return request
}

func setParam(request *rest.Request, name, value string) {
	if value != "" {
		request.Param(name, value)
	}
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
	return c.onObject(ctx, objectRequest{
		method: http.MethodPost, ref: RefOf(obj), contentType: runtime.ContentTypeJSON, body: obj.Object,
		params: map[string]string{"fieldManager": FieldManager, "fieldValidation": metav1.FieldValidationStrict},
	})
}

// OnlyIfAbsent makes an apply of obj fail with a conflict if the object exists, so that of two racing
// creators exactly one succeeds. An apply that creates ignores resourceVersion, and no stored object has this one.
func OnlyIfAbsent(obj *Object) { obj.SetResourceVersion("1") }

// Apply implements Store.
func (c *Client) Apply(ctx context.Context, obj *Object) (*Object, error) {
	return c.onObject(ctx, applyRequest(obj))
}

func applyRequest(obj *Object) objectRequest {
	return objectRequest{
		method: http.MethodPatch, ref: RefOf(obj), contentType: string(types.ApplyPatchType), body: obj.Object,
		params: map[string]string{"fieldManager": FieldManager, "force": "true"},
	}
}

// Patch implements Store.
func (c *Client) Patch(ctx context.Context, ref Ref, patch Fields) (*Object, error) {
	return c.onObject(ctx, objectRequest{
		method: http.MethodPatch, ref: ref, contentType: string(types.MergePatchType), body: patch,
		params: map[string]string{"fieldManager": FieldManager},
	})
}

// Delete implements Store.
func (c *Client) Delete(ctx context.Context, ref Ref, uid types.UID) error {
	options := Encode(metav1.DeleteOptions{
		TypeMeta:          metav1.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"},
		Preconditions:     &metav1.Preconditions{UID: &uid},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
	_, err := c.onObject(ctx, objectRequest{method: http.MethodDelete, ref: ref, contentType: runtime.ContentTypeJSON, body: options})
	return err
}
