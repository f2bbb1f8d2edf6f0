package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

var (
	environments   = []string{"dev", "staging", "prod"}
	deployment     = kube.Type{APIVersion: "apps/v1", Kind: "Deployment"}
	serviceAccount = kube.Type{APIVersion: "v1", Kind: "ServiceAccount"}
)

// environmentObject is an object of examples/migration/environment.
type environmentObject struct {
	kube.Ref
	cluster *Cluster
	// file is where a hand-over commits it. It is empty for an object that an Application deploys.
	file string
}

func (m *migration) group(environment string) string { return m.prefix + "-" + environment }

func (m *migration) plane(environment string) environmentObject {
	group := m.group(environment)
	file := fmt.Sprintf("clusters/spaces/controlplane.spaces.upbound.io_%s_%s.yaml", group, environment)
	return environmentObject{kinds.ControlPlane.Named(group, environment), m.Host, file}
}

func (m *migration) web(environment string, t kube.Type, kindInFile string) environmentObject {
	group := m.group(environment)
	return environmentObject{t.Named(group, "web"), m.Host, fmt.Sprintf("clusters/spaces/%s_%s_web.yaml", kindInFile, group)}
}

func (m *migration) settings(environment string) environmentObject {
	group := m.group(environment)
	file := fmt.Sprintf("clusters/%s/%s/configmap_%[1]s_settings.yaml", group, environment)
	return environmentObject{kube.ConfigMap.Named(group, "settings"), m.planes, file}
}

func (m *migration) objects(environment string) []environmentObject {
	group := m.group(environment)
	application := func(name string) environmentObject {
		file := "clusters/argocd/application.argoproj.io_argocd_" + name + ".yaml"
		return environmentObject{kinds.Application.Named(ArgoCDNamespace, name), m.Hub, file}
	}
	return []environmentObject{
		{kube.Namespace.Named("", group), m.Host, "clusters/spaces/namespace_" + group + ".yaml"},
		m.plane(environment),
		application(group + "-" + environment + "-bootstrap"),
		application(group + "-shop"),
		m.settings(environment),
		m.web(environment, serviceAccount, "serviceaccount"),
		m.web(environment, deployment, "deployment.apps"),
		{kube.ConfigMap.Named(group, "platform"), m.planes, ""},
		{kube.ConfigMap.Named(group, "shop"), m.planes, ""},
	}
}

// expectInGit checks that Git has exactly these environments, that Terraform has the others, and that each object
// still has the UID that it was first seen with.
func (m *migration) expectInGit(ctx context.Context, handedOver ...string) error {
	var problems []error
	for _, environment := range environments {
		inGit := slices.Contains(handedOver, environment)
		for _, o := range m.objects(environment) {
			problems = append(problems, m.checkObject(ctx, o, inGit))
		}
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	m.say("All %d objects have their first UID. Git owns %s.", len(m.uids), cmp.Or(strings.Join(handedOver, " and "), "no environment"))
	return nil
}

func (m *migration) checkObject(ctx context.Context, o environmentObject, inGit bool) error {
	live, err := o.cluster.Get(ctx, o.Ref)
	if err != nil {
		return fmt.Errorf("%s: %w", o, err)
	}
	if first := m.uids[o.Ref]; live.GetDeletionTimestamp() != nil || (first != "" && first != live.GetUID()) {
		return fmt.Errorf("%s was deleted", o)
	}
	m.uids[o.Ref] = live.GetUID()
	tracked := kube.Annotation(live, "argocd.argoproj.io/tracking-id") != ""
	ours := slices.ContainsFunc(live.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return e.Manager == kube.FieldManager })
	if o.file != "" && (tracked != inGit || ours == inGit) {
		return fmt.Errorf("%s has the wrong owner: tracked by Argo CD is %t, and written by Terraform is %t", o, tracked, ours)
	}
	return nil
}

// rollOutDeployments plays the host's Deployment controller until ctx ends, and fails if a spec changes. The generation
// would not do as a sign of a restart: the API server raises it for Argo CD's annotations too.
func (m *migration) rollOutDeployments(ctx context.Context) error {
	events, err := m.Host.api(deployment.Named("", "")).Watch(ctx, metav1.ListOptions{FieldSelector: "metadata.name=web"})
	if err != nil {
		return err
	}
	defer events.Stop()
	specs := map[kube.Ref]string{}
	for event := range events.ResultChan() {
		live, ok := event.Object.(*kube.Object)
		if !ok || !strings.HasPrefix(live.GetNamespace(), m.prefix+"-") {
			continue
		}
		ref, spec := kube.RefOf(live), toJSON(live.Object["spec"])
		if first, seen := specs[ref]; event.Type == watch.Deleted || (seen && first != spec) {
			return fmt.Errorf("%s would restart: it was %s with the spec\n%s\nand first had\n%s", ref, event.Type, spec, first)
		}
		specs[ref] = spec
		if err := m.Host.reportRolledOut(ctx, ref); err != nil && ctx.Err() == nil {
			return err
		}
	}
	if ctx.Err() == nil || len(specs) != len(environments) {
		return fmt.Errorf("the watch of Deployments ended early, having seen %v", slices.Collect(maps.Keys(specs)))
	}
	return nil
}

// carriers returns the Applications that the module gitops-carrier has generated, by their folder.
func (m *migration) carriers(ctx context.Context) (map[string]kube.Ref, error) {
	apps, _, err := m.Hub.List(ctx, kube.Query{Type: kinds.Application, Namespace: ArgoCDNamespace})
	if err != nil {
		return nil, err
	}
	carriers, destinations := map[string]kube.Ref{}, map[string]string{}
	for _, app := range apps {
		if strings.HasPrefix(app.GetName(), m.prefix+"-gitops-") {
			folder, to := kube.String(app.Object, "spec", "source", "path"), kube.Map(app.Object, "spec", "destination")
			carriers[folder], destinations[folder] = kube.RefOf(app), kube.String(to, "name")+kube.String(to, "server")
		}
	}
	// The planes share an API server, so a wrong destination would not show on their objects.
	prod := m.group("prod") + "/prod"
	wanted := map[string]string{
		"clusters/spaces": m.prefix + "-spaces", "clusters/argocd": "https://kubernetes.default.svc", "clusters/" + prod: prod,
	}
	if !maps.Equal(destinations, wanted) {
		return nil, fmt.Errorf("the carriers sync %v, and should sync %v", destinations, wanted)
	}
	return carriers, nil
}

func await(ctx context.Context, c *Cluster, ref kube.Ref, what string, holds func(*kube.Object) bool) error {
	return poll(ctx, ref.String()+" is "+what, func(ctx context.Context) (bool, error) {
		live, err := c.Get(ctx, ref)
		return err == nil && holds(live), err
	})
}

const pollInterval = 100 * time.Millisecond

func poll(ctx context.Context, what string, holds wait.ConditionWithContextFunc) error {
	if err := wait.PollUntilContextTimeout(ctx, pollInterval, startTimeout, true, holds); err != nil {
		return fmt.Errorf("waiting until %s: %w", what, err)
	}
	return nil
}
