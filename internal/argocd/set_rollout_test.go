package argocd_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
)

// newRollout has a set with the steps dev, staging and prod, whose Applications are Synced and Healthy.
func newRollout(t *testing.T, progress, syncPolicy string) *spoke {
	s := newSpoke(t, `{strategy: {type: RollingSync, rollingSync: {steps: [{matchExpressions: [{key: env, operator: In, values: [dev]}]},
	  {matchExpressions: [{key: env, operator: In, values: [staging]}]},
	  {matchExpressions: [{key: env, operator: In, values: [prod]}]}]}}}`, "")
	s.Remove(teamApp)
	set := s.Edit(teamSet, `status: {conditions: [{type: ResourcesUpToDate, status: "True"}], applicationStatus: [`+progress+`]}`)
	for _, env := range []string{"dev", "prod", "staging"} {
		ref := kinds.Application.Named("team", env)
		s.PutAs(kubetest.OtherManager, ref.New())
		s.Edit(ref, fmt.Sprintf(`{metadata: {labels: {env: %s},
    ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, name: addons, uid: %s, controller: true}]},
  spec: {source: {repoURL: r, path: a}, syncPolicy: %s},
  status: {sync: {status: Synced, comparedTo: {source: {repoURL: r, path: a}}}, health: {status: Healthy},
    resources: [{version: v1, kind: ConfigMap, name: a}]}}`, env, set.GetUID(), syncPolicy))
	}
	return s
}

func (s *spoke) awaitRollout(t *testing.T, status string) (string, error) {
	return s.logRefreshes(t, status, func(ctx context.Context) (readiness.Result, error) {
		return s.hub.AwaitApplicationSet(ctx, lifecycle.Applied{Cluster: "spoke", Object: s.Object(teamSet)}, 2)
	})
}

// logRefreshes returns a wait's refreshes and their answers, which take a while and come with the status given.
func (s *spoke) logRefreshes(t *testing.T, status string, wait func(context.Context) (readiness.Result, error)) (string, error) {
	events := make(chan string, 100)
	s.After(kubetest.Verbs(kubetest.Patch).Of("Application"), func(r kubetest.Request) error {
		events <- "ask " + r.Name
		time.AfterFunc(2*time.Second, func() {
			events <- "answer " + r.Name
			s.Edit(r.Ref, fmt.Sprintf("{metadata: {annotations: {%s: null}}, status: {%s}}", kinds.RefreshAnnotation, status))
		})
		return nil
	})
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	_, err := wait(ctx)
	var log []string
	for len(events) > 0 {
		log = append(log, <-events)
	}
	return strings.Join(log, ", "), err
}

const rolledOut = "{application: dev, status: Healthy}, {application: staging, status: Healthy}, {application: prod, status: Healthy}"

const inOrder = "ask dev, answer dev, ask staging, answer staging, ask prod, answer prod"

func TestAGateShowsItsRevisionToOneStepAfterAnother(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		s := newRollout(t, rolledOut, "{}")
		log, err := s.logRefreshes(t, "sync: {revision: abcdef0}", func(ctx context.Context) (readiness.Result, error) {
			return s.hub.AwaitTargets(ctx, readiness.Target{Ref: clusters.RefOf("spoke", s.Object(teamSet)), Revision: "abcdef0"})
		})
		if diff := cmp.Diff(inOrder, log); err != nil || diff != "" {
			t.Errorf("the error %v, and the refreshes (-want +got):\n%s", err, diff)
		}
	})
}

func TestAStepIsRefreshedOnlyAfterTheOneBeforeHasAnswered(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		s := newRollout(t, rolledOut, "{}")
		log, err := s.awaitRollout(t, "")
		if diff := cmp.Diff(inOrder, log); err != nil || diff != "" || len(s.warnings) > 0 {
			t.Errorf("the error %v, the warnings %q, and the refreshes (-want +got):\n%s", err, s.warnings, diff)
		}
	})
}

func TestACommitThatAStepCannotRenderIsNotShownToTheNext(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		s := newRollout(t, rolledOut, "{}")
		log, err := s.awaitRollout(t, "conditions: [{type: ComparisonError, message: bad chart}]")
		if !strings.Contains(fmt.Sprint(err), "bad chart") || strings.Contains(log, "prod") {
			t.Errorf("got the error %v after the refreshes %s", err, log)
		}
	})
}

func TestARolloutThatTheControllerIgnoresIsReported(t *testing.T) {
	kubetest.Run(t, func(t *testing.T) {
		s := newRollout(t, "", "{automated: {}}")
		_, err := s.awaitRollout(t, "")
		if diff := cmp.Diff([]string{"The steps of " + kube.RefOf(s.Object(teamSet)).String() + " were not followed"}, s.warnings); diff != "" {
			t.Errorf("the error %v, and the warnings (-want +got):\n%s", err, diff)
		}
	})
}

func TestAStepThatFailsAgainAndAgainEndsTheWait(t *testing.T) {
	for reason, c := range map[string]struct {
		attempt time.Duration
		want    string
	}{
		"each poll finds another attempt": {2 * time.Second, "quota exceeded"},
		"one long attempt may succeed":    {time.Hour, "is not ready after 5m"},
	} {
		kubetest.Run(t, func(t *testing.T) {
			s := newRollout(t, rolledOut, "{}")
			dev := kinds.Application.Named("team", "dev")
			s.Edit(dev, `status: {sync: {status: OutOfSync},
			  operationState: {phase: Failed, message: quota exceeded, syncResult: {source: {repoURL: r, path: a}}}}`)
			go func() {
				for pause := 5 * time.Second; ; pause = c.attempt {
					select {
					case <-t.Context().Done():
						return
					case now := <-time.After(pause):
						s.Edit(dev, fmt.Sprintf("status: {operationState: {phase: Running, message: null, startedAt: %q}}", now.Format(time.RFC3339)))
					}
				}
			}()
			if _, err := s.awaitRollout(t, ""); !strings.Contains(fmt.Sprint(err), c.want) {
				t.Errorf("%s: got the error %v", reason, err)
			}
		})
	}
}
