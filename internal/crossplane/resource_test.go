package crossplane

import (
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane/upjet"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

func TestControlOf(t *testing.T) {
	for _, c := range []struct {
		spec           string
		want           Control
		exact, deletes bool
	}{
		{`{managementPolicies: [Observe]}`, Observe, true, false},
		{`{managementPolicies: [Update, Observe], deletionPolicy: Delete}`, Update, true, false},
		{`{managementPolicies: [Observe, Update, LateInitialize]}`, Update, false, false},
		{`{managementPolicies: []}`, Observe, false, false},
		{`{managementPolicies: ["*"], deletionPolicy: Orphan}`, Full, false, false},
		{`{managementPolicies: [Observe, Delete], deletionPolicy: Orphan}`, Full, false, true},
		{`{managementPolicies: ["*"]}`, Full, false, true},
		{`{}`, Full, false, true},
	} {
		obj := kubetest.Parse(t, "spec: "+c.spec)
		if got, exact := ControlOf(obj); got != c.want || exact != c.exact {
			t.Errorf("%s: got %s and %t", c.spec, got, exact)
		}
		if refused := CheckDelete(Update, obj) != nil; refused != c.deletes || CheckDelete(Full, obj) != nil {
			t.Errorf("%s: a deletion is refused: %t", c.spec, refused)
		}
	}
}

func TestObjectRoundTrips(t *testing.T) {
	spec := upjet.Spec{ExternalName: "x", ForProvider: kube.Fields{"size": int64(1)}, InitProvider: kube.Fields{"note": "n"}}
	for _, control := range Controls {
		for _, ref := range []kube.Ref{disk.Named("a", "b"), clusterDisk.Named("", "b")} {
			obj := Declaration{Ref: ref, Control: control, ProviderConfig: "prod", Spec: spec}.Object()
			if _, exact := ControlOf(obj); !exact || !lifecycle.Equal(DeclarationOf(obj).Object(), obj) {
				t.Errorf("%v does not survive", obj.Object)
			}
			orphans := kube.String(obj.Object, "spec", "deletionPolicy") == "Orphan"
			hasKind := kube.String(obj.Object, "spec", "providerConfigRef", "kind") == ClusterProviderConfig
			if orphans != (ref.Namespace == "" && control != Full) || hasKind != (ref.Namespace != "") {
				t.Errorf("%s under %s has the spec %v", ref, control, obj.Object["spec"])
			}
		}
	}
}

func TestNeedsProof(t *testing.T) {
	under := func(control Control, size int64) Declaration {
		return Declaration{Control: control, Spec: upjet.Spec{ForProvider: kube.Fields{"size": size}}}
	}
	inAccount := func(name string) Declaration {
		d := under(Update, 1)
		d.ProviderConfig = name
		return d
	}
	for name, c := range map[string]struct {
		prior, next Declaration
		want        bool
	}{
		"no change":                {under(Observe, 1), under(Observe, 1), false},
		"a change under observe":   {under(Observe, 1), under(Observe, 2), true},
		"a take-over":              {under(Observe, 1), under(Full, 1), true},
		"a change under update":    {under(Update, 1), under(Update, 2), false},
		"the way back":             {under(Update, 1), under(Observe, 1), false},
		"another account":          {under(Update, 1), inAccount("prod"), true},
		"the default, spelled out": {under(Update, 1), inAccount("default"), false},
	} {
		if got := c.next.NeedsProof(&c.prior); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestDelete(t *testing.T) {
	for control, writes := range map[Control][]string{Observe: nil, Update: nil, Full: {"delete logs"}} {
		inWorld(t, string(control), func(w *world) {
			r := w.applied(w.plain(control), nil)
			w.must(Delete(w.t.Context(), w.m, cluster, control, w.store.Object(r.Ref)))
			w.leaves(nil, writes...)
		})
	}
	inWorld(t, "someone has granted Delete", func(w *world) {
		r := w.applied(w.plain(Update), nil)
		live := w.store.Edit(r.Ref, `spec: {managementPolicies: ["*"]}`)
		w.fails(Delete(w.t.Context(), w.m, cluster, Update, live), "someone has set its managementPolicies")
		w.leaves(onlyLogs)
	})
	inWorld(t, "a webhook keeps Delete", func(w *world) {
		r := w.applied(w.plain(Full), nil)
		w.set(func() {
			w.store.Mutate = func(obj *kube.Object) { kube.SetList(obj.Object, Full.Policies(), "spec", "managementPolicies") }
		})
		w.fails(Abandon(w.t.Context(), w.m, cluster, w.store.Object(r.Ref)), "left in place")
		w.leaves(onlyLogs)
	})
}

// Terraform reads a removed block's address from the module that the block is in, and destroys what it does not match.
func TestRemovedBlockGoesWhereTheOriginalWas(t *testing.T) {
	got := RemovedBlock("module.a.module.b.aws_s3_bucket.logs")
	for _, want := range []string{"    from = aws_s3_bucket.logs\n", "inside module.a.module.b,", "from = module.a.module.b.aws_s3_bucket.logs instead"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%s", want, got)
		}
	}
}

func TestRemovedBlock(t *testing.T) {
	const placeholder = "<the address in from>"
	for address, want := range map[string]string{
		"aws_s3_bucket.logs":                       "aws_s3_bucket.logs",
		"aws_s3_bucket.logs[0]":                    "aws_s3_bucket.logs",
		`module.a["x]\".y"].aws_s3_bucket.b["%s"]`: "aws_s3_bucket.b",
		"":                         placeholder,
		"module.data":              placeholder,
		"data.aws_s3_bucket.logs":  placeholder,
		"aws_s3_bucket.logs.arn":   placeholder,
		"each.value":               placeholder,
		"aws_s3_bucket.logs\n}":    placeholder,
		"aws_s3_bucket.logs[name]": placeholder,
	} {
		got := RemovedBlock(address)
		if !strings.Contains(got, "from = "+want+"\n") || !strings.Contains(got, "destroy = false") ||
			(CheckAddress(address) != nil) != (want == placeholder) ||
			strings.Contains(got, "every instance of "+want) != (want != address && want != placeholder) {
			t.Errorf("%q gives:\n%s", address, got)
		}
	}
}
