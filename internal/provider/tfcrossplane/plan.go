package tfcrossplane

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane"
	"github.com/idp-bridge/terraform-provider-idp/internal/crossplane/upjet"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/engine"
	"github.com/idp-bridge/terraform-provider-idp/internal/provider/tfschema"
)

// planner plans one create or update. Terraform plans again during the apply, with more that is known, and
// refuses a known value that has changed by then, or an update that has become a replacement.
type planner struct {
	*engine.Planning[model]
	op *engine.Operation
	// kind is nil while the CRD cannot be read.
	kind *upjet.Kind
}

func plan(ctx context.Context, op *engine.Operation, planning *engine.Planning[model]) error {
	p := &planner{Planning: planning, op: op}
	err := p.plan(ctx)
	problems, ok := errors.AsType[upjet.Problems](err)
	if !ok {
		return err
	}
	p.Undeclared = true
	for _, problem := range problems {
		op.Diags.AddAttributeError(path.Root(problem.Argument), problem.Summary, problem.Detail)
	}
	return nil
}

// rehearses reports whether from is set. One that is unknown is taken to be.
func rehearses(p *engine.Planning[model]) bool { return !p.Known("from") || !isNull(p.Config.From) }

func (p *planner) plan(ctx context.Context) error {
	if err := p.checkSteps(); err != nil {
		// An object that someone is deleting gets a replacement, even in the plan that starts a destroy, which must not fail.
		if p.Undeclared = true; p.Recreates && !rehearses(p.Planning) {
			p.op.Diags.AddWarning(p.Planned.ref().String()+" cannot be made again", tfschema.Sentence(err))
			return nil
		}
		return err
	}
	if p.Prior != nil {
		if _, err := parseRecord(p.Prior.Mapping); err != nil {
			return err
		}
		p.carryOver()
	}
	// Terraform plans a replacement's create in a second call.
	if p.Undeclared = true; p.Replaces() {
		return nil
	}
	if rehearses(p.Planning) {
		p.printRemovedBlock()
	}
	if err := p.declare(ctx); err != nil {
		return err
	}
	p.planOutputs(ctx)
	if p.Undeclared {
		return nil
	}
	return p.check(ctx)
}

// checkSteps refuses what skips a step of the adoption.
func (p *planner) checkSteps() error {
	m := p.Planned
	switch {
	case rehearses(p.Planning):
		return checkRehearsal(m.Control.ValueString(), m.ManagedBy.ValueString())
	case p.Prior == nil && p.Known("external_name") && p.Config.ExternalName.IsNull():
		return errors.New("nothing says which cloud resource this is. Set from to the Terraform resource that has it, or set external_name " +
			"and for_provider. If the managed resource exists already, import it. To make a new cloud resource, use idp_object")
	case !engine.InGit(m.ManagedBy):
	case p.Prior == nil:
		return errors.New(`managed_by = "gitops" is refused for a new managed resource, as nothing would be proved. ` +
			"Apply without it first. If Git has made the object already, import it")
	case m.control().Exceeds(p.Prior.control()):
		return errors.New(`control cannot rise with managed_by = "gitops", as Git would get the right to write with no proof. ` +
			`Raise control with managed_by = "terraform" and apply that, then hand it over`)
	}
	return nil
}

// declare fills the planned mapping and clears Undeclared, if that can be done yet.
func (p *planner) declare(ctx context.Context) error {
	m, known := p.Planned, p.AllKnown("wait_for", "managed_by", "sensitive")
	unread, err := p.readKind(ctx)
	switch {
	case err != nil || !known:
		return err
	case p.keepsSpec(), p.Prior != nil && !p.Changed && !p.Connected:
		r := p.Prior.recordFor(m.ExternalName.ValueString())
		spec := r.declaration().Spec
		spec.ExternalName = m.ExternalName.ValueString()
		m.declare(r, spec)
	case p.kind != nil:
		if err := derive(ctx, p.op, p.Change, p.kind); err != nil {
			return err
		}
	case p.Prior != nil:
		return unread
	default:
		p.warnOfUnreadKind(ctx, unread)
		return nil
	}
	p.Undeclared = false
	return nil
}

// keepsSpec reports whether the spec in state stands as it is, so that the plan needs no CRD.
func (p *planner) keepsSpec() bool {
	return p.Prior != nil && !rehearses(p.Planning) && p.Known(specArguments...) && p.Planned.sameSpecArguments(p.Prior)
}

// readKind sets p.kind. unread is why a cluster that can be asked has not given it, if that may yet change.
func (p *planner) readKind(ctx context.Context) (unread, err error) {
	cluster := p.Planned.ClusterName()
	if !p.Connected || !p.Known("kind", "version") || p.op.CreatesCluster(cluster) {
		return nil, nil
	}
	if err := p.op.Clusters.Transport(cluster).Require(clusters.AnyKind, "A managed resource on the hub"); err != nil {
		return nil, err
	}
	if p.kind, err = p.Planned.findKind(ctx, p.op); crossplane.IsNotInstalled(err) || crossplane.IsUnknown(err) || p.keepsSpec() {
		return err, nil
	}
	return nil, err
}

func (p *planner) warnOfUnreadKind(ctx context.Context, unread error) {
	if unread == nil {
		return
	}
	detail := tfschema.Sentence(unread) + "\n\nThe apply waits for it, until its timeout, and derives and checks the spec then."
	if crossplane.IsNotInstalled(unread) {
		detail += " If nothing is about to install it, check the spelling." + suggestions(ctx, p.op, p.Planned, p.Config.from())
	}
	p.op.Diags.AddWarning(fmt.Sprintf("Cannot read the kind %s yet", p.Planned.Kind.ValueString()), detail)
}

// needsProof is true if that is not known yet. Git is never given what would need one.
func (p *planner) needsProof() bool {
	if engine.InGit(p.Planned.ManagedBy) {
		return false
	}
	return p.Undeclared || p.Planned.record().declaration().NeedsProof(standingOf(p.Prior))
}

// check asks what can be asked of a declaration before anything is written.
func (p *planner) check(ctx context.Context) error {
	if engine.InGit(p.Planned.ManagedBy) {
		unchecked := p.Planned.record().declaration().NeedsProof(standingOf(p.Prior)) || !maps.Equal(p.Planned.SecretRefs, p.Prior.SecretRefs)
		if unchecked && !engine.InGit(p.Prior.ManagedBy) {
			return errors.New(`this change has to be proved, and a hand-over proves nothing. Apply it first, then set managed_by = "gitops"`)
		}
		return nil
	}
	if p.kind == nil {
		return nil
	}
	r, err := resourceOf(p.Change, p.kind)
	if err != nil {
		if p.keepsSpec() && !p.Changed {
			return nil // A new CRD must not fail a plan that changes nothing.
		}
		return err
	}
	if r.Spec.Warning != "" && (rehearses(p.Planning) || p.takesOver()) {
		p.op.Diags.AddWarning("Some values of "+r.String()+" may be left unmanaged", r.Spec.Warning)
	}
	if p.takesOver() {
		// Refusing now keeps the original in state. The apply checks again, so a Secret that cannot be read is no reason to.
		if changed, ok := errors.AsType[upjet.Problems](r.CheckSecretsUnchanged(kube.WithSingleRetry(ctx), p.op.Lifecycle)); ok {
			return changed
		}
		p.announceTakeOver(ctx, r)
	}
	if rehearses(p.Planning) && p.Prior != nil && !p.Changed && p.Planned.Mapping.Equal(p.Prior.Mapping) {
		p.checkRotation(ctx, r)
	}
	return runOf(p.op).PlanUnique(ctx, p.op.Lifecycle, r, p.needsProof())
}

// checkRotation plans an update if a Secret no longer has Terraform's value, which no attribute can show. After the
// take-over nothing could tell, and Crossplane would write the old value. It also plans one to mark the object with a Secret's new version.
func (p *planner) checkRotation(ctx context.Context, r crossplane.Resource) {
	ctx = kube.WithSingleRetry(ctx)
	_, compared, err := r.CheckSecrets(ctx, p.op.Lifecycle)
	marked := true
	if err == nil && len(compared) > 0 {
		marked, err = r.HasCompared(ctx, p.op.Lifecycle, compared)
	}
	if _, differs := errors.AsType[upjet.Problems](err); differs {
		p.UnknownOutputs = append(p.UnknownOutputs, "proof")
		p.op.Diags.AddWarning("A Secret of "+r.String()+" is out of date", tfschema.Sentence(err)+
			"\n\nThe apply fails unless this run puts that right first, which depends_on can see to.")
	} else if err != nil {
		p.op.Diags.AddWarning("Could not check the Secrets of "+r.String(), tfschema.Sentence(err))
	} else if !marked {
		p.UnknownOutputs = append(p.UnknownOutputs, "proof")
		p.op.Diags.AddWarning("A Secret of "+r.String()+" has changed", "It holds Terraform's value. The apply records that, for the take-over.")
	}
}

// takesOver reports whether Crossplane gets the right to write, or may get it.
func (p *planner) takesOver() bool {
	writes := !p.Known("control") || p.Planned.control().Exceeds(crossplane.Observe)
	return writes && (p.Prior == nil || !standingOf(p.Prior).Control.Exceeds(crossplane.Observe))
}

func (p *planner) planOutputs(ctx context.Context) {
	m := p.Planned
	p.Values["from"] = types.DynamicNull() // A null of another type would differ from state.
	p.Outputs["mapping"] = m.Mapping
	if p.Undeclared {
		p.Outputs["mapping"] = types.StringUnknown()
	}
	for name, value := range map[string]types.String{"version": m.Version, "external_name": m.ExternalName} {
		if !value.IsNull() {
			p.Outputs[name] = value
		}
	}
	if p.Prior == nil {
		return
	}
	// State does not follow an object in Git, so only the apply knows whether taking it back grants anything.
	takesBack := engine.InGit(p.Prior.ManagedBy) && !engine.InGit(m.ManagedBy)
	if p.Values["proof"] = p.Prior.Proof; p.needsProof() || takesBack {
		p.UnknownOutputs = append(p.UnknownOutputs, "proof")
	}
	if !m.Version.Equal(p.Prior.Version) {
		p.UnknownOutputs = append(p.UnknownOutputs, "ref")
	}
	p.planAttributes(ctx)
}
