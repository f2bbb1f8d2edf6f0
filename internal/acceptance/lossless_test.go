package acceptance

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
)

var (
	specCount = flag.Int("specs", 10, "how many objects of each kind TestNothingIsLost draws")
	specSeed  = flag.Uint64("spec-seed", 1, "the seed of those objects")
)

// drawnKind is a kind that TestNothingIsLost draws, and the one argument of it that the test edits.
type drawnKind struct {
	kube.Type
	crd, typeName string
	argument      string
	field         []string
}

var drawnKinds = []drawnKind{
	{kinds.Application, "application-crd.yaml", "argocd_application", "project", []string{"project"}},
	{kinds.ApplicationSet, "applicationset-crd.yaml", "argocd_application_set", "project", []string{"template", "spec", "project"}},
	{kinds.AppProject, "appproject-crd.yaml", "argocd_project", "description", []string{"description"}},
}

type drawnObject struct {
	drawnKind
	*kube.Object
}

func (d drawnObject) address() string { return "idp_" + d.typeName + "." + d.GetName() }

// The hub has Argo CD's CRDs and no controller, so that only the provider writes.
func TestNothingIsLost(t *testing.T) {
	t.Parallel()
	for version, argoCD := range map[string]programs.Program{"2.14": programs.ArgoCD2, "3.2": programs.ArgoCD3} {
		t.Run(version, func(t *testing.T) {
			w := newOfflineWorld(t)
			hub := must(platform.StartCluster(w.Context(), "lossless"))(t)
			defer hub.Stop()
			w.provider = fmt.Sprintf("argocd {\n kubernetes { config_path = %q }\n}\n", hub.KubeconfigPath)
			drawn := w.drawObjects(hub, must(argoCD.Source(w.Context()))(t))

			var imports, moves string
			for _, d := range drawn {
				imports += fmt.Sprintf("import {\n to = %s\n id = %q\n}\n", d.address(), d.GetName())
				moves += fmt.Sprintf("moved {\n from = %s.%s\n to = %s\n}\n", d.typeName, d.GetName(), d.address())
			}
			w.config(imports).run("plan", "-generate-config-out=generated.tf")
			w.apply(fmt.Sprintf("%d imported, 0 added, 0 changed, 0 destroyed", len(drawn)))
			w.expectManifests(drawn)

			generated := strings.ReplaceAll(string(must(os.ReadFile(filepath.Join(w.Dir, "generated.tf")))(t)), `= "synced"`, `= "none"`)
			w.file("generated.tf", withEdits(generated, drawn, "edited"))
			w.config("").apply(fmt.Sprintf("0 added, %d changed, 0 destroyed", len(drawn)))
			w.expectSpecs(hub, drawn)

			w.stateOfTheArgoCDProvider(drawn)
			w.file("generated.tf", withEdits(generated, drawn, "moved"))
			w.config(moves).apply(fmt.Sprintf("0 added, %d changed, 0 destroyed", len(drawn)))
			w.expectSpecs(hub, drawn)
			w.planIsEmpty()
		})
	}
}

func (w *world) drawObjects(hub *sandbox.Cluster, source string) (drawn []drawnObject) {
	w.ok(hub.PutObjects(w.Context(), kube.Namespace.Named("", sandbox.ArgoCDNamespace).New()))
	random := rand.New(rand.NewPCG(*specSeed, 0))
	for _, kind := range drawnKinds {
		crd := must(kube.ParseDocuments(string(must(os.ReadFile(filepath.Join(source, "manifests", "crds", kind.crd)))(w))))(w)[0]
		schema := kube.Map(kube.Maps(crd.Object, "spec", "versions")[0], "schema", "openAPIV3Schema", "properties", "spec")
		addLaterField(schema)
		w.ok(hub.PutObjects(w.Context(), crd))
		for i := range *specCount {
			obj := kind.Named(sandbox.ArgoCDNamespace, fmt.Sprintf("%s-%d", strings.ToLower(kind.Kind), i)).New()
			obj.Object["spec"] = specMaker{random, obj.GetName()}.object(schema)
			w.ok(hub.PutObjects(w.Context(), obj))
			drawn = append(drawn, drawnObject{kind, w.get(hub, kube.RefOf(obj))})
		}
	}
	return drawn
}

// withEdits sets each object's edited argument in the generated configuration, and the field in what is expected of it.
func withEdits(generated string, drawn []drawnObject, value string) string {
	for _, d := range drawn {
		indent := strings.Repeat("  ", (len(d.field)+1)/2)
		argument := regexp.MustCompile(`(?s)(resource "idp_` + d.typeName + `" "` + d.GetName() + `" \{.*?\n` + indent + d.argument + ` +=)[^\n]*`)
		generated = argument.ReplaceAllString(generated, `$1 "`+value+`"`)
		kube.Set(kube.Map(d.Object.Object, "spec"), value, d.field...)
	}
	return generated
}

func (w *world) expectSpecs(hub *sandbox.Cluster, drawn []drawnObject) {
	w.Helper()
	for _, d := range drawn {
		w.equal("the spec of "+d.GetName(), meaning("", w.get(hub, kube.RefOf(d.Object)).Object["spec"]), meaning("", d.Object.Object["spec"]))
	}
}

// expectManifests allows for the two things that a manifest leaves out: the order of Helm parameters, and a role's tokens.
func (w *world) expectManifests(drawn []drawnObject) {
	w.Helper()
	manifests := map[string]*kube.Object{}
	for _, r := range w.state().Resources {
		manifests[r.Name] = must(kube.ParseDocuments(kube.String(r.Instances[0], "attributes", "manifest")))(w)[0]
	}
	comparable := func(obj *kube.Object) any {
		spec := kube.Map(obj.DeepCopy().Object, "spec")
		for _, role := range kube.Maps(spec, "roles") {
			delete(role, "jwtTokens")
		}
		for _, app := range []kube.Fields{spec, kube.Map(spec, "template", "spec")} {
			for _, source := range append(kube.Maps(app, "sources"), kube.Map(app, "source")) {
				parameters, _ := kube.Value(source, "helm", "parameters").([]any)
				name := func(parameter any) string { return kube.String(parameter.(kube.Fields), "name") } //nolint:forcetypeassert // The CRD says so.
				slices.SortStableFunc(parameters, func(a, b any) int { return strings.Compare(name(a), name(b)) })
			}
		}
		return meaning("", spec)
	}
	for _, d := range drawn {
		w.equal("the manifest of "+d.GetName(), comparable(manifests[d.GetName()]), comparable(d.Object))
	}
}

func (w *world) stateOfTheArgoCDProvider(drawn []drawnObject) {
	resources := kube.MapSlice(drawn, func(d drawnObject) kube.Fields {
		return kube.Fields{
			"mode": "managed", "type": d.typeName, "name": d.GetName(), "provider": `provider["registry.terraform.io/idp-bridge/idp"]`,
			"instances": []any{kube.Fields{"schema_version": 1, "attributes": kube.Fields{"metadata": []any{d.Object.Object["metadata"]}}}},
		}
	})
	w.file("terraform.tfstate", string(must(json.Marshal(kube.Fields{"version": 4, "serial": 1, "lineage": "x", "resources": resources}))(w)))
}
