package bootstrap_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/argocd/bootstrap"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/gitops"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

const (
	cascade     = "resources-finalizer.argocd.argoproj.io"
	deleteHook  = "post-delete-finalizer.argocd.argoproj.io"
	edgeServer  = "https://edge.invalid"
	selectsProd = `generators: [{clusters: {selector: {matchLabels: {env: prod}}}}]`
	listsEdge   = `generators: [{list: {elements: [{server: "` + edgeServer + `"}]}}]`
	mergesProd  = `generators: [{merge: {mergeKeys: [server], generators: [{clusters: {selector: {matchLabels: {env: prod}}}}, {list: {}}]}}]`
)

// setHub is a hub on which the cluster "edge" is registered, with the labels env=prod and tier=gold.
type setHub struct {
	*kubetest.Store
	t        *testing.T
	config   clusters.Config
	state    bootstrap.State
	secret   kube.Ref
	warnings string
}

func onSetHub(t *testing.T, name string, test func(t *testing.T, h *setHub)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		kubetest.Run(t, func(t *testing.T) {
			h := &setHub{Store: clusterstest.NewHub(t), t: t, secret: kube.Secret.Named("argocd", "edge")}
			h.config = clusterstest.Config(map[string]kube.Store{clusters.Kubernetes: h.Store, "edge": kubetest.New(t)})
			h.Put("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: argocd, name: argocd-cm}}")
			h.state = bootstrap.State{RegisteredAt: edgeServer, SecretName: "edge", Spec: bootstrap.Spec{
				Cluster: "edge", Credentials: bootstrap.Credentials{Source: bootstrap.FromExec},
				Registration: argocd.Registration{
					Name: "edge", Labels: map[string]string{"env": "prod", "tier": "gold"}, Annotations: map[string]string{"path": "addons"},
				},
			}}
			h.state.SecretUID = h.putSecret(kube.FieldManager, "edge", h.state.Registration).GetUID()
			test(t, h)
		})
	})
}

func (h *setHub) putSecret(manager, name string, registration argocd.Registration) *kube.Object {
	secret := registration.Secret(kube.Secret.Named("argocd", name))
	kube.SetSecretValue(secret, "server", edgeServer)
	return h.PutAs(manager, secret)
}

func (h *setHub) registrar() bootstrap.Registrar {
	registry := clusters.NewRegistry(h.config)
	return bootstrap.NewRegistrar(argocd.NewHub(lifecycle.Manager{
		GitOps: gitops.Tracker{}, Clusters: registry, Waiter: readiness.Waiter{Clusters: registry},
		Reservations: &lifecycle.NameReservations{}, SameServer: true,
		OnWarning: func(summary, detail string) { h.warnings += summary + ": " + detail + "\n" },
	}))
}

func (h *setHub) ctx() context.Context {
	ctx, cancel := context.WithTimeout(h.t.Context(), 5*time.Minute)
	h.t.Cleanup(cancel)
	return ctx
}

func (h *setHub) params(data string) {
	h.Put("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: argocd, name: argocd-cmd-params-cm}, data: {" + data + "}}")
}

func (h *setHub) set(namespace, name, spec string) *kube.Object {
	return h.Put(fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {namespace: %s, name: %s},
  spec: {%s, template: {metadata: {name: "%[2]s-{{name}}"},
    spec: {source: {path: "{{metadata.annotations.path}}"}, destination: {server: "{{server}}"}}}},
  status: {conditions: [{type: ResourcesUpToDate, status: "True"}]}}`, namespace, name, spec))
}

// generate makes the set's Application for the cluster, Synced and Healthy.
func (h *setHub) generate(set *kube.Object, finalizers string) kube.Ref {
	target := fmt.Sprintf("{source: {path: addons}, destination: {server: %q}}", edgeServer)
	return kube.RefOf(h.Put(fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: Application,
  metadata: {namespace: %s, name: %s-edge, finalizers: [%s],
    ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, name: %[2]s, uid: %[4]s, controller: true}]},
  spec: %[5]s, status: {controllerNamespace: argocd, reconciledAt: "2000-01-01T00:00:00Z", health: {status: Healthy},
    sync: {status: Synced, comparedTo: %[5]s}, resources: [{version: v1, kind: ConfigMap, name: a, status: Synced}]}}`,
		set.GetNamespace(), set.GetName(), finalizers, set.GetUID(), target)))
}

// answerRefreshes plays both controllers, as far as removing a request for a refresh.
func (h *setHub) answerRefreshes() {
	h.After(kubetest.Verbs(kubetest.Patch), func(r kubetest.Request) error {
		h.Edit(r.Ref, fmt.Sprintf("metadata: {annotations: {%s: null, %s: null}}", kinds.RefreshAnnotation, kinds.SetRefreshAnnotation))
		return nil
	})
}

func (h *setHub) forbidOtherNamespaces() {
	h.Before(kubetest.Verbs(kubetest.List).Of("ApplicationSet"), func(r kubetest.Request) error {
		if r.Namespace != clusterstest.HubNamespace {
			return kubetest.ErrForbidden
		}
		return nil
	})
}

// expect takes "" for no error, or no warning.
func (h *setHub) expect(err error, failure, warning string) {
	h.t.Helper()
	if (err == nil) != (failure == "") || (err != nil && !strings.Contains(err.Error(), failure)) {
		h.t.Errorf("got the error %v, want one with %q", err, failure)
	}
	if (h.warnings == "") != (warning == "") || !strings.Contains(h.warnings, warning) {
		h.t.Errorf("got the warnings %q, want one with %q", h.warnings, warning)
	}
}

var errNotServed = kube.NotYetf("the kind is not served")

func TestTheGuardNeverFailsOpen(t *testing.T) {
	const (
		refused   = "would make Argo CD delete"
		noDeletes = selectsProd + ", syncPolicy: {applicationsSync: create-update}"
	)
	withPolicy := func(params string) func(*setHub) {
		return func(h *setHub) {
			h.params(params)
			h.generate(h.set("argocd", "a", noDeletes), cascade)
		}
	}
	for reason, c := range map[string]struct {
		arrange          func(*setHub)
		failure, warning string
	}{
		"no finalizer, no loss":               {func(h *setHub) { h.generate(h.set("argocd", "a", selectsProd), "") }, "", ""},
		"a hook is a loss":                    {func(h *setHub) { h.generate(h.set("argocd", "a", selectsProd), deleteHook) }, "(has delete hooks)", ""},
		"a set's policy alone proves nothing": {func(h *setHub) { h.generate(h.set("argocd", "a", noDeletes), cascade) }, "may make Argo CD", ""},
		"a grant would settle it": {func(h *setHub) {
			withPolicy("")(h)
			h.Fail(kubetest.Verbs(kubetest.Get).Named("argocd-cmd-params-cm"), kubetest.ErrForbidden)
		}, "get on the ConfigMap argocd-cmd-params-cm", ""},
		"but none can over Argo CD's API": {func(h *setHub) {
			withPolicy("")(h)
			h.config.Transports = map[string]clusters.Transport{clusters.ArgoCD: {Lacks: []clusters.Capability{clusters.AnyKind}}}
		}, "", "Application a-edge"},
		"it counts if the controller has none": {withPolicy(""), "", ""},
		"and not if it has one":                {withPolicy("applicationsetcontroller.policy: sync"), refused, ""},
		"unless it allows overrides": {
			withPolicy(`applicationsetcontroller.policy: sync, applicationsetcontroller.enable.policy.override: "true"`), "", "",
		},
		"a set in another namespace": {func(h *setHub) { h.generate(h.set("team", "a", selectsProd), cascade) }, "Application team/a-edge", ""},
		"but not another Argo CD's": {func(h *setHub) {
			h.Edit(h.generate(h.set("team", "a", selectsProd), cascade), "status: {controllerNamespace: team}")
		}, "", ""},
		"other namespaces may not be listed": {func(h *setHub) { h.forbidOtherNamespaces() }, "", "argocd-cmd-params-cm"},
		"which is fine if none is served": {func(h *setHub) {
			h.params("")
			h.forbidOtherNamespaces()
		}, "", ""},
		"and not if one is": {func(h *setHub) {
			h.params("applicationsetcontroller.namespaces: 'team,dev-*'")
			h.forbidOtherNamespaces()
		}, "", `matching "dev-*", "team"`},
		"discovery hides the sets": {func(h *setHub) {
			h.generate(h.set("argocd", "a", selectsProd), cascade)
			h.Fail(kubetest.Verbs(kubetest.List).Of("ApplicationSet"), errNotServed)
		}, "cannot tell whether", ""},
		"or all of Argo CD":  {func(h *setHub) { h.Fail(kubetest.Verbs(kubetest.List), errNotServed) }, "cannot tell whether", ""},
		"a hub without sets": {func(h *setHub) { h.Fail(kubetest.Verbs(kubetest.List).Of("ApplicationSet"), errNotServed) }, "", ""},
		"an API filters a set out": {func(h *setHub) {
			h.config.Transports = map[string]clusters.Transport{clusters.ArgoCD: {Lacks: []clusters.Capability{clusters.KubernetesRBAC}}}
			set := h.set("argocd", "a", selectsProd)
			h.generate(set, cascade)
			h.Remove(kube.RefOf(set))
		}, "does not show their sets", ""},
		"a set deploys elsewhere on the cluster's behalf": {func(h *setHub) {
			set := h.set("argocd", "a", selectsProd)
			h.Edit(kube.RefOf(set), `spec: {template: {spec: {destination: {server: "{{metadata.annotations.target}}"}}}}`)
			h.Edit(h.generate(set, cascade), `spec: {destination: {server: "https://other.invalid"}}`)
		}, refused, ""},
	} {
		onSetHub(t, reason, func(t *testing.T, h *setHub) {
			c.arrange(h)
			spec := h.state.Spec
			spec.Labels = map[string]string{"env": "dev"}
			h.expect(h.registrar().CheckChange(t.Context(), spec, h.state), c.failure, c.warning)
		})
	}
}

func TestAChangeThatMayDeleteWorkloadsNamesThem(t *testing.T) {
	for env, warning := range map[string]string{"dev": "Application a-edge", "prod": ""} {
		onSetHub(t, "to "+env, func(t *testing.T, h *setHub) {
			h.generate(h.set("argocd", "a", selectsProd), cascade)
			spec := h.state.Spec
			spec.DeleteWorkloads = true
			spec.Labels = map[string]string{"env": env}
			h.expect(h.registrar().CheckChange(t.Context(), spec, h.state), "", warning)
		})
	}
}

func TestTheGuardGoesByTheLiveSecret(t *testing.T) {
	const selectsDB = `generators: [{clusters: {selector: {matchLabels: {db: "yes"}}}}]`
	onSetHub(t, "a killed update has added a label", func(t *testing.T, h *setHub) {
		killed := h.state.Spec
		killed.Labels = map[string]string{"env": "prod", "tier": "gold", "db": "yes"}
		killed.Credentials.Exec = &bootstrap.Exec{Command: "login"}
		if _, err := h.registrar().Register(h.ctx(), killed, &h.state); err != nil {
			t.Fatal(err)
		}
		h.generate(h.set("argocd", "a", selectsDB), cascade)
		found, err := h.registrar().Refresh(t.Context(), h.state)
		if err != nil || found.Secret.Drift == nil || found.Secret.Drift.GetLabels()["db"] != "yes" {
			t.Errorf("a refresh does not show the label that the next write removes: %v", err)
		}
		h.expect(h.registrar().CheckChange(t.Context(), h.state.Spec, h.state), "Application a-edge", "")
	})
	onSetHub(t, "someone else's label stays", func(t *testing.T, h *setHub) {
		h.Edit(h.secret, `metadata: {labels: {db: "yes"}}`)
		h.generate(h.set("argocd", "a", selectsDB), cascade)
		spec := h.state.Spec
		spec.Labels = nil
		h.expect(h.registrar().CheckChange(t.Context(), spec, h.state), "", "")
	})
	onSetHub(t, "an annotation that a template reads is removed", func(t *testing.T, h *setHub) {
		h.generate(h.set("argocd", "a", selectsProd), cascade)
		spec := h.state.Spec
		spec.Annotations = nil
		h.expect(h.registrar().CheckChange(t.Context(), spec, h.state), "", `ApplicationSet a reads the annotation "path"`)
	})
}

func TestAnExternalRegistrationIsAwaitedAndNeverWritten(t *testing.T) {
	onSetHub(t, "it comes late", func(t *testing.T, h *setHub) {
		h.Remove(h.secret)
		h.state.External = true
		time.AfterFunc(time.Minute, func() { h.putSecret("plugin", "theirs", h.state.Registration) })
		done, err := h.registrar().Register(h.ctx(), h.state.Spec, nil)
		if err != nil || done.Secret.GetName() != "theirs" {
			t.Fatalf("got %v and the error %v", done.Secret, err)
		}
		// Its tool may make it again under another name.
		found, err := h.registrar().Refresh(t.Context(), h.state)
		if err != nil || found.Secret.Live == nil {
			t.Errorf("a refresh found nothing, with the error %v", err)
		}
		_, err = h.registrar().Unregister(h.ctx(), h.state)
		if writes := h.Log(kubetest.Writes()); err != nil || writes != nil {
			t.Errorf("got the writes %v and the error %v", writes, err)
		}
	})
	onSetHub(t, "there are two", func(_ *testing.T, h *setHub) {
		h.state.External = true
		h.putSecret("plugin", "theirs", h.state.Registration)
		_, err := h.registrar().Register(h.ctx(), h.state.Spec, nil)
		h.expect(err, "both edge and theirs match", "")
	})
}

func TestDeleteWorkloadsRemovesOnlyTheLabelsNeeded(t *testing.T) {
	const notProd = `generators: [{clusters: {selector: {matchExpressions: [{key: env, operator: NotIn, values: [prod]}]}}}]`
	for reason, c := range map[string]struct {
		spec, other, removed, failure string
	}{
		"one label is enough":                  {selectsProd, listsEdge, "env", ""},
		"a set for other clusters would match": {selectsProd, notProd, "", "ApplicationSet other would deploy something new"},
		"another label will do":                {`generators: [{clusters: {selector: {matchLabels: {env: prod, tier: gold}}}}]`, notProd, "tier", ""},
	} {
		onSetHub(t, reason, func(t *testing.T, h *setHub) {
			h.state.DeleteWorkloads = true
			app := h.generate(h.set("argocd", "a", c.spec), cascade)
			h.set("argocd", "other", c.other)
			h.registrar().PreviewRemoval(t.Context(), h.state)
			time.AfterFunc(30*time.Second, func() {
				if h.Object(h.secret) == nil {
					t.Error("the Secret went before the workloads")
				}
				h.Edit(app, "metadata: {finalizers: null}")
				h.Remove(app)
			})
			_, err := h.registrar().Unregister(h.ctx(), h.state)
			var want, removed []kube.Fields
			if c.failure == "" {
				want = append(want, kube.Fields{c.removed: nil})
				h.expect(err, "", "deletes workloads")
			} else {
				h.expect(err, c.failure, c.failure)
			}
			for _, patch := range h.Requests(kubetest.Verbs(kubetest.Patch)) {
				removed = append(removed, kube.Map(patch.Body, "metadata", "labels"))
			}
			if diff := cmp.Diff(want, removed); diff != "" {
				t.Errorf("removed labels (-want +got):\n%s", diff)
			}
		})
	}
}

func TestThePlanOfARemoval(t *testing.T) {
	for reason, c := range map[string]struct {
		spec, edit      string
		deleteWorkloads bool
		warning         string
	}{
		"selected Applications go, and their workloads stay": {selectsProd, "{}", false, ""},
		"a listed one stays":       {listsEdge, "{}", false, "leaves Applications behind"},
		"no label deselects a set": {"generators: [{clusters: {}}]", "{}", true, "Some workloads will stay"},
		"the guard will refuse":    {selectsProd, `{template: {spec: {destination: {server: "https://other.invalid"}}}}`, false, "may refuse"},
	} {
		onSetHub(t, reason, func(t *testing.T, h *setHub) {
			h.state.DeleteWorkloads = c.deleteWorkloads
			set := h.Edit(kube.RefOf(h.set("argocd", "a", c.spec)), "spec: "+c.edit)
			app := h.generate(set, cascade)
			if server := kube.String(set.Object, "spec", "template", "spec", "destination", "server"); server != "{{server}}" {
				h.Edit(app, fmt.Sprintf("spec: {destination: {server: %q}}", server))
			}
			h.registrar().PreviewRemoval(t.Context(), h.state)
			h.expect(nil, "", c.warning)
		})
	}
}

func TestRemovalDoesNotWaitForWhatIsGone(t *testing.T) {
	onSetHub(t, "Argo CD has been uninstalled", func(t *testing.T, h *setHub) {
		bare := kubetest.New(t)
		bare.Put(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: workflows.argoproj.io},
  spec: {group: argoproj.io, names: {kind: Workflow}}}`)
		h.Store = bare
		h.config = clusterstest.Config(map[string]kube.Store{clusters.Kubernetes: bare, "edge": kubetest.New(t)})
		h.state.Application = &argocd.Application{Name: "root"}
		for _, h.state.DeleteWorkloads = range []bool{false, true} {
			h.state.SecretUID = h.putSecret(kube.FieldManager, "edge", h.state.Registration).GetUID()
			_, err := h.registrar().Unregister(h.ctx(), h.state)
			if err != nil || h.Object(h.secret) != nil {
				t.Errorf("the Secret is still there, or there was the error %v", err)
			}
		}
	})
	onSetHub(t, "the plane is being deleted", func(_ *testing.T, h *setHub) {
		plane := kinds.ControlPlane.Named("default", "edge")
		h.PutAs(kubetest.OtherManager, plane.New())
		h.Edit(plane, "metadata: {finalizers: [example.com/hold]}")
		h.Remove(plane)
		h.generate(h.set("argocd", "a", selectsProd), cascade)
		h.state.Cluster = "default/edge"
		h.state.DeleteWorkloads = true
		_, err := h.registrar().Unregister(h.ctx(), h.state)
		h.expect(err, "", "")
	})
}

func TestTheWaitForGeneratedApplications(t *testing.T) {
	cannotAsk := func(h *setHub) { h.Fail(kubetest.Verbs(kubetest.Patch).Of("ApplicationSet"), kubetest.ErrForbidden) }
	const outOfSync = "status: {sync: {status: OutOfSync}}"
	const inOneStep = ", strategy: {type: RollingSync, rollingSync: {steps: [{}]}}"
	manual := func(h *setHub) { h.Edit(h.generate(h.set("argocd", "a", selectsProd), ""), outOfSync) }
	// behindDev puts the cluster in step 2 of a rollout whose step 1, on another cluster, is out of sync.
	// No refresh is answered, so a wait that passes has asked for none, which could have let step 2 go first.
	behindDev := func(inFirstStep, edit string) func(*setHub) {
		return func(h *setHub) {
			set := h.set("argocd", "a", selectsProd+`, strategy: {type: RollingSync, rollingSync: {steps: [{`+inFirstStep+
				`matchExpressions: [{key: env, operator: In, values: [dev]}]}, {matchExpressions: [{key: env, operator: NotIn, values: [dev]}]}]}}`)
			h.Edit(kube.RefOf(set), "status: {applicationStatus: [{application: a-edge, status: Healthy}]}")
			h.Edit(h.generate(set, ""), edit)
			h.Put(fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {namespace: argocd, name: a-dev, labels: {env: dev},
    ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, name: a, uid: %s, controller: true}]},
  spec: {destination: {name: dev}}, status: {sync: {status: OutOfSync, comparedTo: {destination: {name: dev}}}}}`, set.GetUID()))
		}
	}
	invalid := func(reason, message string) func(*setHub) {
		return func(h *setHub) {
			h.answerRefreshes()
			set := h.set("argocd", "a", mergesProd)
			h.generate(set, "")
			h.Edit(kube.RefOf(set), fmt.Sprintf(`status: {conditions: [{type: ErrorOccurred, status: "True", reason: %s, message: %s}]}`,
				reason, message))
		}
	}
	for reason, c := range map[string]struct {
		arrange          func(*setHub)
		names            []string
		failure, warning string
	}{
		"a set that cannot be asked is given time": {func(h *setHub) {
			cannotAsk(h)
			h.answerRefreshes()
			set := h.set("argocd", "a", mergesProd)
			time.AfterFunc(5*time.Second, func() { h.generate(set, "") })
		}, []string{"a-edge"}, "", ""},
		"and is reported if it makes nothing": {func(h *setHub) {
			cannotAsk(h)
			h.set("argocd", "a", mergesProd)
		}, nil, "", "could not be asked"},
		"a set in a served namespace is waited for": {func(h *setHub) {
			h.answerRefreshes()
			h.params("applicationsetcontroller.namespaces: 'te*'")
			set := h.set("team", "a", selectsProd)
			time.AfterFunc(time.Minute, func() { h.generate(set, "") })
		}, []string{"team/a-edge"}, "", ""},
		"one in another is reported":      {func(h *setHub) { h.set("team", "a", selectsProd) }, nil, "", "serves its namespace"},
		"so are namespaces we cannot see": {func(h *setHub) { h.forbidOtherNamespaces() }, nil, "", "were not checked"},
		"another cluster's invalid Application": {
			invalid("ApplicationValidationError", "project other does not exist"), []string{"a-edge"}, "", "project other",
		},
		"this cluster's":            {invalid("ApplicationValidationError", "duplicate name a-edge"), nil, "duplicate name", ""},
		"an error that stops a set": {invalid("RenderTemplateParamsError", "no entry"), nil, "no entry", ""},
		"a list that names the cluster is asked": {func(h *setHub) {
			set := h.set("argocd", "a", listsEdge)
			h.After(kubetest.Verbs(kubetest.Patch).Of("ApplicationSet"), func(kubetest.Request) error {
				h.generate(set, "")
				return nil
			})
			h.answerRefreshes()
		}, []string{"a-edge"}, "", ""},
		"or given its three minutes": {func(h *setHub) {
			cannotAsk(h)
			h.answerRefreshes()
			set := h.set("argocd", "a", listsEdge)
			h.Edit(kube.RefOf(set), `status: {conditions: [{type: ErrorOccurred, status: "True", message: no cluster edge}]}`)
			time.AfterFunc(3*time.Minute, func() {
				h.generate(set, "")
				h.Edit(kube.RefOf(set), `status: {conditions: [{type: ResourcesUpToDate, status: "True"}]}`)
			})
		}, []string{"a-edge"}, "", ""},
		"its error about another cluster is reported": {func(h *setHub) {
			h.answerRefreshes()
			set := h.set("argocd", "a", listsEdge)
			h.generate(set, "")
			h.Edit(kube.RefOf(set), `status: {conditions: [{type: ErrorOccurred, status: "True", message: no cluster other}]}`)
		}, []string{"a-edge"}, "", "no cluster other"},
		"a Git generator's Application is not ready": {func(h *setHub) {
			h.answerRefreshes()
			h.Edit(h.generate(h.set("argocd", "a", "generators: [{git: {}}]"), ""), "status: {health: {status: Degraded}}")
		}, nil, "Degraded", ""},
		"a skipped set is not looked at": {func(h *setHub) {
			h.state.SkipApplicationSets = []string{"a", "b"}
			h.params("applicationsetcontroller.namespaces: team")
			h.set("argocd", "a", selectsProd)
			h.set("team", "b", selectsProd)
		}, nil, "", ""},
		"a manual set is reported": {manual, nil, "", "until a person starts a sync: a-edge"},
		"unless it is named": {func(h *setHub) {
			manual(h)
			h.answerRefreshes()
			h.state.ApplicationSets = []string{"a"}
		}, nil, "OutOfSync", ""},
		"a rollout gets time to start": {func(h *setHub) {
			h.answerRefreshes()
			set := h.set("argocd", "a", selectsProd+inOneStep)
			app := h.generate(set, "")
			h.Edit(app, outOfSync)
			time.AfterFunc(3*time.Second, func() {
				h.Edit(kube.RefOf(set), "status: {applicationStatus: [{application: a-edge, status: Healthy}]}")
				h.Edit(app, "status: {sync: {status: Synced}}")
			})
		}, []string{"a-edge"}, "", ""},
		"and is reported if it never does": {func(h *setHub) {
			h.Edit(h.generate(h.set("argocd", "a", selectsProd+inOneStep), ""), outOfSync)
		}, nil, "", "progressive syncs seem to be off"},
		"a rollout is not manual":         {behindDev("", outOfSync), nil, "Step 1 of 2, Application argocd/a-dev", ""},
		"unless an earlier step is":       {behindDev("maxUpdate: 0, ", outOfSync), nil, "", "until a person starts a sync: a-edge"},
		"which matters only if it blocks": {behindDev("", "status: {sync: {status: Synced}}"), []string{"a-edge"}, "", ""},
		"discovery hides the sets": {func(h *setHub) {
			h.generate(h.set("argocd", "a", selectsProd), "")
			h.Fail(kubetest.Verbs(kubetest.List).Of("ApplicationSet"), errNotServed)
		}, nil, "not served", ""},
	} {
		onSetHub(t, reason, func(t *testing.T, h *setHub) {
			c.arrange(h)
			registered := bootstrap.Registered{Objects: bootstrap.Objects{Secret: h.Object(h.secret)}}
			names, err := h.registrar().AwaitSynced(h.ctx(), h.state.Spec, registered)
			h.expect(err, c.failure, c.warning)
			if diff := cmp.Diff(c.names, names); diff != "" {
				t.Errorf("the Applications (-want +got):\n%s", diff)
			}
		})
	}
}

func TestTheHubsFirstSecretRenamesItsApplications(t *testing.T) {
	for name, failure := range map[string]string{"hub": "Application a-edge", kinds.InClusterName: ""} {
		onSetHub(t, name, func(_ *testing.T, h *setHub) {
			app := h.generate(h.set("argocd", "a", "generators: [{clusters: {}}]"), cascade)
			h.Edit(app, fmt.Sprintf("spec: {destination: {server: %q}}", kinds.InClusterServer))
			_, err := h.registrar().Register(h.ctx(), bootstrap.Spec{Cluster: clusters.Kubernetes, Registration: argocd.Registration{Name: name}}, nil)
			h.expect(err, failure, "")
		})
	}
}
