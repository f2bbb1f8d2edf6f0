package tfcrossplane

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube/kubetest"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

const (
	observes = `{spec: {managementPolicies: [Observe]}}`
	updates  = `{spec: {managementPolicies: [Observe, Update]}}`
	controls = `{spec: {managementPolicies: [Observe, Create, Update, Delete]}}`
)

func TestValidate(t *testing.T) {
	for name, test := range map[string]struct {
		given args
		want  string
	}{
		"two writers":             {args{"from": original(args{"id": unknownText}), "control": "update"}, "refused while from is set"},
		"an early hand-over":      {args{"from": original(nil), "managed_by": "gitops"}, "refused while from is set"},
		"an attribute for from":   {args{"from": "q-1"}, "one whole resource"},
		"all instances for from":  {args{"from": args{"a": original(nil)}}, "name one instance"},
		"no namespace":            {args{"namespace": nil}, "set namespace"},
		"a kind with no group":    {args{"kind": "Queue"}, "not a kind with its group"},
		"a value for a reference": {args{"secret_refs": map[string]string{"password": password}}, "where the value is kept"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newWorkspace(t).validate(test.given)
			if r.fails(test.want); strings.Contains(r.errors, password) {
				t.Errorf("the error has the password: %s", r.errors)
			}
		})
	}
	newWorkspace(t).validate(args{"from": tftypes.NewValue(tftypes.DynamicPseudoType, tftypes.UnknownValue), "control": "update"}).succeeds()
}

func TestRehearsalPlansTheSpecAndKeepsNoSecret(t *testing.T) {
	r := newWorkspace(t).plan(args{
		"from": original(args{"password": password}), "from_address": "mq_queue.jobs", "secret_refs": map[string]string{"password": "jobs/password"},
	}).succeeds("from = mq_queue.jobs", "destroy = false")
	expectPhrases(t, r.text("manifest"), "external-name: q-1", "size: 3", "ratio: 0.1", "passwordSecretRef", "- Observe")
	if all := fmt.Sprint(r.value, string(r.private), r.warnings); strings.Contains(all, password) {
		t.Errorf("the plan has the password: %s", all)
	}
}

func TestARotatedPasswordIsPlanned(t *testing.T) {
	w := newWorkspace(t)
	w.adopt(`{spec: {forProvider: {passwordSecretRef: {name: jobs, key: password}}}}`)
	w.store.Put(`{apiVersion: v1, kind: Secret, metadata: {name: jobs, namespace: data}, data: {password: b2xk}}`)
	given := func(value string) args {
		return args{"from": original(args{"password": value}), "secret_refs": map[string]string{"password": "jobs/password"}, "wait_for": "none"}
	}
	w.apply(given("old")).succeeds()
	w.planIsEmpty(given("old"))
	if w.plan(given(password)).succeeds("is out of date").value.Equal(w.state) {
		t.Error("the plan is empty")
	}
	w.apply(given(password)).fails("another value than Terraform has")
}

func TestCreatePlansWithWhatIsNotKnownYet(t *testing.T) {
	for name, from := range map[string]any{
		"a part of from": original(args{"id": unknownText}),
		"all of from":    tftypes.NewValue(tftypes.DynamicPseudoType, tftypes.UnknownValue),
		"the CRD":        original(nil),
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			if name == "the CRD" {
				w.store.StopServing(queue.Type)
			}
			r := w.plan(args{"from": from}).succeeds()
			for _, output := range []string{"manifest", "mapping", "external_name", "proof"} {
				if r.at(output).IsKnown() {
					t.Errorf("%s is known: %s", output, r.at(output))
				}
			}
		})
	}
}

func TestCreateRefusals(t *testing.T) {
	w := newWorkspace(t)
	w.plan(nil).fails("Nothing says which cloud resource")
	w.plan(args{"external_name": "q-1", "managed_by": "gitops"}).fails("nothing would be proved")
	w.plan(args{"from": original(args{"password": password})}).fails("secret_refs")
	w.plan(args{"from": args{"id": "b", "acl": "private", "website": "x", "logging": "y"}}).fails("does not fit")
	withLogin := original(args{"endpoint": "amqp://user:" + password + "@example.com"})
	w.plan(args{"from": withLogin}).fails("holds a credential")
	w.plan(args{"from": withLogin, "sensitive": true}).succeeds()
}

func TestPlanKeepsAttributesKnownUnlessTheyChange(t *testing.T) {
	for name, test := range map[string]struct {
		live          string
		given         args
		sizeIsUnknown bool
	}{
		"a take-over":                {observes, args{"control": "update"}, false},
		"a take-over with a change":  {observes, args{"control": "update", "for_provider": "size: 4"}, true},
		"a take-over with no change": {observes, args{"control": "update", "for_provider": "size: 3"}, false},
		"a change":                   {updates, args{"control": "update", "for_provider": "size: 4"}, true},
		"an unknown change":          {updates, args{"control": "update", "for_provider": unknownText}, true},
		"a field that is ignored":    {updates, args{"control": "update", "ignore": setOf("size")}, false},
		"a change of the original":   {observes, args{"from": original(args{"size": 4})}, true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			w.adopt(test.live)
			r := w.plan(test.given).succeeds()
			if r.text("attributes", "arn") != "arn:q-1" || r.at("attributes", "size").IsKnown() == test.sizeIsUnknown || r.replaces {
				t.Errorf("the attributes are %s, and a replacement is planned: %t", r.at("attributes"), r.replaces)
			}
			if wantProof := test.live != updates; r.at("proof").IsKnown() == wantProof && r.at("manifest").IsKnown() {
				t.Errorf("the proof is %s", r.at("proof"))
			}
		})
	}
}

func setOf(item string) tftypes.Value {
	return tftypes.NewValue(tftypes.Set{ElementType: tftypes.String}, []tftypes.Value{valueOf(item)})
}

func TestReplacementLosesNothing(t *testing.T) {
	w := newWorkspace(t)
	w.adopt(observes)
	w.plan(args{"name": "other"}).fails("only copy", `external_name = "q-1"`, "    size: 3")
	w.plan(args{"external_name": "q-2"}).fails("only copy")
	w.planSuccessor(args{"external_name": "q-1"}).fails("-replace")
	whole := args{"external_name": "q-1", "for_provider": "{region: north, size: 3, ratio: 0.1}"}
	w.planSuccessor(whole).succeeds()
	for _, id := range []any{"q-2", unknownText} {
		if !w.plan(args{"from": original(args{"id": id})}).succeeds("leaves the real resource").replaces {
			t.Errorf("an original with the id %v is no replacement", id)
		}
	}
	if w.plan(args{"from": original(args{"tier": unknownText})}).succeeds().replaces {
		t.Error("an unknown argument of the same original is a replacement")
	}

	w.store.Remove(queue)
	w.refresh().succeeds("has been deleted", "    size: 3")
}

func TestFullControlIsProtected(t *testing.T) {
	w := newWorkspace(t)
	w.adopt(controls)
	w.planIsEmpty(args{"control": "full"})
	w.planDestroy().fails("deletion protection is on")

	failing := w.store.Fail(kubetest.Verbs(kubetest.Apply, kubetest.Patch), errors.New("refused"))
	w.apply(args{"control": "update"}).fails("refused")
	w.planDestroy().fails("deletion protection is on")
	failing.Remove()

	w.refresh()
	w.apply(args{"control": "full", "deletion_protection": false}).succeeds()
	w.planDestroy().succeeds("deletes the real resource")
	w.plan(args{"control": "full", "deletion_protection": false, "external_name": "q-2"}).fails("would delete the cloud resource")
}

func TestHandOverGrantsNothing(t *testing.T) {
	w := newWorkspace(t)
	w.adopt(observes)
	w.plan(args{"control": "update", "managed_by": "gitops"}).fails("Control cannot rise")
	w.plan(args{"provider_config": "other", "managed_by": "gitops"}).fails("has to be proved")

	w = newWorkspace(t)
	w.adopt(updates)
	w.plan(args{"control": "update", "secret_refs": map[string]string{"password": "jobs/password"}, "managed_by": "gitops"}).fails("has to be proved")
}

func TestDriftShowsAndLeavesTheSpec(t *testing.T) {
	w := newWorkspace(t)
	w.adopt(updates)
	given := args{"control": "update"}
	w.store.Edit(queue, `{spec: {forProvider: {size: 9, ratio: null, tier: theirs}}}`)
	expectPhrases(t, w.refresh().succeeds().text("manifest"), "size: 9")
	r := w.plan(given).succeeds()
	if expectPhrases(t, r.text("manifest"), "size: 3", "ratio: 0.1"); !r.at("proof").IsKnown() {
		t.Error("undoing drift is proved again")
	}

	w.store.Edit(queue, `{spec: {managementPolicies: [Observe]}}`)
	w.refresh()
	if w.plan(given).succeeds("Crossplane takes over").at("proof").IsKnown() {
		t.Error("a right to update that was taken away is granted with no proof")
	}
}

func TestImportLosesNothing(t *testing.T) {
	w := newWorkspace(t)
	r := w.adopt(`{spec: {writeConnectionSecretToRef: {name: out}, providerConfigRef: {kind: ClusterProviderConfig, name: default},
 initProvider: {tier: gold}, forProvider: {passwordSecretRef: {name: jobs, key: password}}}}`)
	expectPhrases(t, r.text("manifest"), "writeConnectionSecretToRef", "initProvider:\n    tier: gold", "passwordSecretRef")
	generated := args{}
	for _, a := range w.schema.Block.Attributes {
		if a.Optional {
			generated[a.Name] = r.at(a.Name)
		}
	}
	w.planIsEmpty(generated)
	if before := w.state; !w.refresh().succeeds().value.Equal(before) {
		t.Errorf("a refresh changed\n%s\nto\n%s", before, w.state)
	}
}

func TestImportShowsPoliciesThatAreNoLevel(t *testing.T) {
	w := newWorkspace(t)
	if control := w.adopt(`{spec: {managementPolicies: [Observe, Create, Update]}}`).text("control"); control != "update" {
		t.Errorf("what cannot delete is imported as %q", control)
	}
	if w.plan(args{"control": "update"}).succeeds().value.Equal(w.state) {
		t.Error("the plan hides that Create is to go")
	}
}

func TestANullOfAnyTypeIsNoChange(t *testing.T) {
	w := newWorkspace(t)
	w.adopt(observes)
	w.planIsEmpty(args{"from": tftypes.NewValue(valueOf(original(nil)).Type(), nil)})
}

func TestUpdateFillsWhatThePlanLeftUnknown(t *testing.T) {
	w := newWorkspace(t)
	w.adopt(updates)
	given := args{"control": "update", "for_provider": "{size: 4, ratio: null}", "wait_for": "none", "sensitive": true}
	r := w.apply(given).succeeds()
	if !r.value.IsFullyKnown() || !r.at("attributes").IsNull() || r.text("sensitive_attributes", "arn") != "arn:q-1" {
		t.Errorf("state is %s", r.value)
	}
	if spec := fmt.Sprint(w.store.Object(queue).Object["spec"]); !strings.Contains(spec, "size:4") || strings.Contains(spec, "ratio") {
		t.Errorf("the spec is %s", spec)
	}
	w.refresh().succeeds()
	w.planIsEmpty(given)
}

func TestAcceptingAnotherExternalNameIsProved(t *testing.T) {
	w := newWorkspace(t)
	w.adopt(observes)
	w.store.Edit(queue, `{metadata: {annotations: {crossplane.io/external-name: q-2}}}`)
	w.refresh().succeeds()
	if r := w.plan(args{"from": original(nil), "external_name": "q-2"}).succeeds(); r.replaces || r.at("proof").IsKnown() {
		t.Errorf("the proof is %s, and a replacement is planned: %t", r.at("proof"), r.replaces)
	}
}

func TestATakeBackMayBeProved(t *testing.T) {
	w := newWorkspace(t)
	w.adopt(updates)
	w.state = tfschema.WithString(w.state, "managed_by", types.StringValue("gitops"))
	if proof := w.plan(args{"control": "update"}).succeeds().at("proof"); proof.IsKnown() {
		t.Errorf("the proof is %s", proof)
	}
}
