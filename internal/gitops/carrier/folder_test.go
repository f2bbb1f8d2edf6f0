package carrier

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

func TestFileNames(t *testing.T) {
	for want, id := range map[string]identity{
		"namespace_shop.yaml":                                         {"", "Namespace", "", "shop"},
		"controlplane.spaces.upbound.io_shop_prod.yaml":               {"spaces.upbound.io", "ControlPlane", "shop", "prod"},
		"clusterrole.rbac.authorization.k8s.io_a%3a%42%5f%c3%a9.yaml": {"rbac.authorization.k8s.io", "ClusterRole", "", "a:B_é"},
	} {
		if got := fileName(id); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestEachObjectHasAPlainFileNameOfItsOwn(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "A", "_", "%5f", "/", "..", `\`, "\x00", "é", strings.Repeat("x", 250)}
	text := func(atLeast int) (s string) {
		for range atLeast + random.IntN(3) {
			s += pieces[random.IntN(len(pieces))]
		}
		return s
	}
	plain, seen := regexp.MustCompile(`^role_[a-z0-9.%_~-]+\.yaml$`), map[string]identity{}
	for range 5000 {
		id := identity{kind: "Role", namespace: text(0), name: text(1)}
		name := fileName(id)
		if other, taken := seen[name]; !plain.MatchString(name) || len(name) > 255 || (taken && other != id) {
			t.Fatalf("%q gets %q, which %q has", id, name, other)
		}
		seen[name] = id
	}
}

func TestAClustersFolderIsInsideTheRoot(t *testing.T) {
	for _, c := range []struct{ root, cluster, want string }{
		{"clusters", "shop/prod", "clusters/shop/prod"}, {".", "argocd", "argocd"},
		{"clusters", "..", ""}, {"clusters", ".", ""}, {".", ".git", ""}, {"clusters", `..\up`, ""},
	} {
		flip := lifecycle.Flip{Change: lifecycle.Change{Desired: lifecycle.Managed{Cluster: c.cluster}}}
		got, err := (&Carrier{Repository: branch{}, Root: c.root}).folderFor([]lifecycle.Flip{flip})
		if got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%v: got %q, %v", c, got, err)
		}
	}
}
