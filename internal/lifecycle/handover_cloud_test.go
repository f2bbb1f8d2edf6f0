package lifecycle

import (
	"context"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters/clusterstest"
	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
)

// everythingTrackedBy is a GitOps that only names its tool.
type everythingTrackedBy struct {
	GitOps
	tool string
}

func (g everythingTrackedBy) TrackedBy(context.Context, clusters.View, *kube.Object) string {
	return g.tool
}

func TestAPlanOfManagedByGitOpsInCloud(t *testing.T) {
	plane := kinds.ControlPlane.Named("default", "prod").New()
	inTerraform := Managed{Cluster: clusters.Spaces, Declared: plane}
	inGit := Managed{Cluster: clusters.Spaces, Declared: plane, InGit: true}
	for name, c := range map[string]struct {
		prior           *Managed
		tool            string
		refused, warned bool
	}{
		"a hand-over":                         {prior: &inTerraform, refused: true},
		"one that a connected Space has made": {prior: &inTerraform, tool: "Argo CD"},
		"an object that is in Git already":    {prior: &inGit},
		"a new resource":                      {warned: true},
		"a new resource that Git has made":    {tool: "Argo CD"},
	} {
		space := clusterstest.NewHub(t)
		space.PutAs(kubetest.OtherManager, plane.DeepCopy())
		config := clusterstest.Config(map[string]kube.Store{clusters.Spaces: space})
		config.Cloud = &clusters.CloudAccount{}
		warned := false
		m := Manager{Clusters: clusters.NewRegistry(config), GitOps: everythingTrackedBy{tool: c.tool}, OnWarning: func(_, _ string) { warned = true }}
		err := m.PlanFlips(t.Context(), Change{Desired: inGit, Prior: c.prior})
		if (err != nil) != c.refused || warned != c.warned || (c.refused && !strings.Contains(err.Error(), "removed block")) {
			t.Errorf("%s: got %v and a warning is %t, want refused %t and warned %t", name, err, warned, c.refused, c.warned)
		}
	}
}
