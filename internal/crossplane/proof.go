package crossplane

import (
	"context"

	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane/upjet"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// Outcome is what became of one check. A check that fails is an error, and has no Outcome.
type Outcome string

// The outcomes.
const (
	Held Outcome = "held"
	// Unconfirmed means that there was no evidence either way.
	Unconfirmed Outcome = "unconfirmed"
	// NotNeeded means that there was nothing to check.
	NotNeeded Outcome = "not needed"
)

// Proof says which checks held.
type Proof struct{ SameID, SameValues, SameSecrets, NoDiff Outcome }

// Prepared is what the checks before a write have found.
type Prepared struct {
	// Proof is nil if the last one stands.
	Proof *Proof
	// Compared has to be marked on the object that is written.
	Compared SecretVersions
}

// Prepare runs before every write. prior is nil for a create. A refusal that one argument causes or cures is an upjet.Problems.
func (run *Run) Prepare(ctx context.Context, m lifecycle.Manager, r Resource, prior *Declaration) (Prepared, error) {
	if err := checkKept(ctx, m, r.Cluster, r.Object()); err != nil {
		return Prepared{}, err
	}
	secrets, compared, err := r.CheckSecrets(ctx, m)
	if err == nil && r.Control.Exceeds(Observe) {
		err = r.CheckSecretsUnchanged(ctx, m)
	}
	if err != nil {
		return Prepared{}, err
	}
	if !r.NeedsProof(prior) {
		if live, err := m.Read(ctx, r.ref(), ""); err != nil || !r.grantsAnew(live) {
			return Prepared{Compared: compared}, err
		}
	}
	proof, err := run.prove(ctx, m, r, prior, secrets)
	return Prepared{proof, compared}, err
}

func (run *Run) prove(ctx context.Context, m lifecycle.Manager, r Resource, prior *Declaration, secrets Outcome) (*Proof, error) {
	proof := &Proof{SameID: Held, SameValues: Held, SameSecrets: secrets, NoDiff: Unconfirmed}
	if r.Mapping.ID == "" {
		proof.SameID = Unconfirmed
	}
	observed, err := r.proveIdentity(ctx, m)
	if err != nil {
		return nil, err
	}
	if err := run.checkUnique(ctx, m, r, observed); err != nil {
		return nil, err
	}
	unintended, intended := r.Kind.Compare(r.Mapping, r.Spec, AtProvider(observed)).Split()
	if len(unintended) > 0 {
		return nil, r.differs(unintended)
	}
	// What for_provider is about to change is a diff, so the provider could only say what is already known.
	if len(intended) == 0 {
		if proof.NoDiff, err = r.proveNoDiff(ctx, m, observedID(observed)); err != nil {
			return nil, err
		}
	}
	if err := r.checkExisting(ctx, m, prior, observed); err != nil {
		return nil, err
	}
	return proof, nil
}

func (r Resource) differs(differences upjet.Differences) error {
	argument, advice := "from", differences.Advice(r.From != nil)
	if r.From == nil {
		argument = "for_provider"
	}
	if r.Sensitive {
		advice = "If the cloud is right, put its values in for_provider. To leave a field to others, name it in ignore."
	}
	return problem(argument, r.String()+" differs from the cloud resource",
		"Crossplane sees other values than it would be given, so taking over would change the resource. Nothing was written to the cloud.\n\n%s\n\n%s",
		r.table(differences), advice)
}
