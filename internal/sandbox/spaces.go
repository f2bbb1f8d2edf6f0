package sandbox

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

//go:embed controlplane_crd.yaml
var controlPlaneCRD string

//go:embed spaces_admin.yaml
var planeAdminRights string

// APIMode is what answers at a control plane's URL.
type APIMode int

// The API modes.
const (
	// OwnAPI starts a kube-apiserver for the plane, which takes seconds and 250 MB.
	OwnAPI APIMode = iota
	// SharedAPI routes the plane to one API server that all such planes share.
	SharedAPI
	// NoAPI answers 503.
	NoAPI
)

// PluginMode is how the stand-in imitates the argocd-plugin of Spaces.
type PluginMode int

// The plugin modes.
const (
	PluginOff PluginMode = iota
	// PluginByName names each cluster Secret after its plane.
	PluginByName
	// PluginByUID names each cluster Secret after its plane's UID.
	PluginByUID
)

// VersionMode is what Spaces does with a version that comes with a channel other than None.
type VersionMode int

// The version modes.
const (
	VersionHonoured VersionMode = iota
	VersionRefused
	// VersionReplaced rewrites it to DefaultCrossplaneVersion.
	VersionReplaced
)

// Unknowns are the answers to what Upbound has not published. The provider has to work under each.
type Unknowns struct {
	// WritesObservedGeneration fills status.observedGeneration once a generation has settled.
	WritesObservedGeneration bool
	NotReadyWhilePaused      bool
	// NoAggregatedDiscovery makes the router drop the Accept header that asks for it.
	NoAggregatedDiscovery bool
	// HidesCrossplane leaves Crossplane's Deployment out of the plane's API.
	HidesCrossplane    bool
	VersionWithChannel VersionMode
}

// Behaviour is how the stand-in treats a plane. The zero value is a prompt, healthy plane.
type Behaviour struct {
	Unknowns
	API    APIMode
	Plugin PluginMode
	// ReadyAfter is how long each change of the spec takes. SecretAfter and APIAfter count from Ready.
	ReadyAfter, SecretAfter, APIAfter time.Duration
	// Stuck holds a new plane at Ready=False, and leaves a change to a ready one unobserved.
	Stuck bool
	// ProvisioningError and RestoreError, if set, are reported as those failures.
	ProvisioningError, RestoreError string
	Unhealthy                       bool
	// RolloutStep is how long a new version, class or state shows no sign, and then how long it takes to roll out.
	// A new plane is Healthy two steps after it is Ready.
	RolloutStep time.Duration
	// StuckRollout holds a rollout that has started, a new plane's included.
	StuckRollout bool
	// Unsupported reports that the plane's version has left the support window.
	Unsupported bool
	// ClusterAdmin gives the plane's administrator every right, which only the operator of a Space could.
	ClusterAdmin bool
	// StuckDeleting keeps the finalizer.
	StuckDeleting bool
}

// Spaces stands in for the controller and the router of Upbound Spaces, which is closed source.
// It follows the public documentation and has never been compared with the real thing.
type Spaces struct {
	// RouterURL has no path.
	RouterURL string
	// Routed counts the requests to planes.
	Routed atomic.Int64

	sandbox   *Sandbox
	host      *Cluster
	cache     cache.Store
	queue     workqueue.TypedRateLimitingInterface[string]
	sharedAPI func() (*Cluster, error)
	// backups maps the UID of a Backup to the objects that it holds.
	backups sync.Map

	mu         sync.Mutex
	behaviours map[string]Behaviour
	planes     map[string]*plane
}

// plane is guarded by Spaces.mu.
type plane struct {
	uid     types.UID
	token   string
	api     *Cluster
	owned   bool
	readyAt time.Time
	// generation is the newest seen, and changedAt is when.
	generation int64
	changedAt  time.Time
	rollout    rollout
	// published is the content last written to Secrets.
	published string
}

// StartSpaces installs the ControlPlane CRD in host and starts the stand-in.
func (s *Sandbox) StartSpaces(ctx context.Context, host *Cluster) (*Spaces, error) {
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	sp := &Spaces{
		sandbox: s, host: host, behaviours: map[string]Behaviour{}, planes: map[string]*plane{},
		queue: workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](10*time.Millisecond, time.Second)),
	}
	sp.sharedAPI = sync.OnceValues(func() (*Cluster, error) { return sp.startAPI(running) })
	sp.RouterURL = s.serveAtADistance(sp.router())
	if err := errors.Join(s.onClose(func() { stop(); sp.queue.ShutDown() }), sp.install(ctx)); err != nil {
		return nil, err
	}

	api := host.api(kinds.ControlPlane.Named("", ""))
	enqueue := func(obj any) {
		if key, err := cache.DeletionHandlingMetaNamespaceKeyFunc(obj); err == nil {
			sp.queue.Add(key)
		}
	}
	var informer cache.Controller
	sp.cache, informer = cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: &kube.Object{},
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc:  func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return api.List(ctx, o) },
			WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) { return api.Watch(ctx, o) },
		},
		Handler: cache.ResourceEventHandlerFuncs{AddFunc: enqueue, DeleteFunc: enqueue, UpdateFunc: func(_, obj any) { enqueue(obj) }},
	})
	go informer.RunWithContext(running)
	const workers = 16
	for range workers {
		go sp.work(running)
	}
	if !cache.WaitForCacheSync(ctx.Done(), informer.HasSynced) {
		return nil, fmt.Errorf("watching control planes: %w", ctx.Err())
	}
	return sp, nil
}

func (sp *Spaces) install(ctx context.Context) error {
	var err error
	if file := os.Getenv(SpacesCRDVariable); file != "" {
		err = sp.host.putFiles(ctx, file, "")
	} else {
		err = sp.host.Put(ctx, controlPlaneCRD)
	}
	err = errors.Join(err, sp.host.Put(ctx, backupCRDs))
	ingress := kube.ConfigMap.Named("upbound-system", "ingress-public").New()
	ingress.Object["data"] = kube.Fields{"ingress-host": sp.RouterURL, "ingress-ca": sp.sandbox.CA()}
	return errors.Join(err, sp.host.PutObjects(ctx, kube.Namespace.Named("", ingress.GetNamespace()).New(), ingress), sp.installVersionWebhook(ctx))
}

func (sp *Spaces) work(ctx context.Context) {
	for {
		id, stopped := sp.queue.Get()
		if stopped {
			return
		}
		if err := sp.reconcile(ctx, id); err == nil {
			sp.queue.Forget(id)
		} else {
			if class := kube.Classify(err); (class == kube.Fatal || class == kube.Forbidden) && sp.queue.NumRequeues(id) == 10 && ctx.Err() == nil {
				fmt.Fprintf(os.Stderr, "Spaces stand-in: %s: %v\n", id, err)
			}
			sp.queue.AddRateLimited(id)
		}
		sp.queue.Done(id)
	}
}

// Behave sets how the stand-in treats a group, or one plane given as "<group>/<name>", from now on.
func (sp *Spaces) Behave(scope string, b Behaviour) {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	sp.behaviours[scope] = b
	for id := range sp.planes {
		if id == scope || strings.HasPrefix(id, scope+"/") {
			sp.queue.Add(id)
		}
	}
}

// behaviour needs mu.
func (sp *Spaces) behaviour(id string) Behaviour {
	if b, ok := sp.behaviours[id]; ok {
		return b
	}
	group, _, _ := strings.Cut(id, "/")
	return sp.behaviours[group]
}

// Rotate revokes a plane's token, and returns the one that its connection secret will soon hold.
func (sp *Spaces) Rotate(id string) string {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	sp.planes[id].token = newToken()
	sp.queue.Add(id)
	return sp.planes[id].token
}

// API returns the cluster inside a plane that is ready.
func (sp *Spaces) API(id string) *Cluster {
	sp.mu.Lock()
	defer sp.mu.Unlock()
	return sp.planes[id].api
}

// SharedAPI returns the cluster behind every plane in SharedAPI mode.
func (sp *Spaces) SharedAPI() (*Cluster, error) { return sp.sharedAPI() }

// Endpoint is a plane's URL.
func (sp *Spaces) Endpoint(id string) string {
	group, name, _ := strings.Cut(id, "/")
	return sp.RouterURL + planePath(group, name)
}

func (sp *Spaces) startAPI(ctx context.Context) (*Cluster, error) {
	api, err := sp.sandbox.StartCluster(ctx, "plane")
	if err != nil {
		return nil, err
	}
	if err := api.Put(ctx, planeAdminRights); err != nil {
		return nil, err
	}
	return api, api.StartControllers(ctx)
}
