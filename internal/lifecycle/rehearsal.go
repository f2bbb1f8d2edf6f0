package lifecycle

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/redact"
)

// Committed returns the object as its file in Git is to have it.
func (f Flip) Committed() *kube.Object {
	file := f.Desired.withoutIgnored(f.Desired.declaredFor(f.Live), f.Live)
	file.SetNamespace(f.Live.GetNamespace())
	// A pruned Namespace or CRD takes along all that it holds, which may be protected.
	if !f.Desired.Protected && !f.Ref().HoldsOthers() {
		return file
	}
	if ownOptions(file) == "" && ownOptions(f.Live) != "" {
		kube.Annotate(file, kinds.SyncOptionsAnnotation, ownOptions(f.Live))
	}
	return withShield(file)
}

// CopiedFromLive names the ignored fields for which Committed has a value that is not the configuration's.
func (f Flip) CopiedFromLive() []string {
	valuesOf := func(from *kube.Object) kube.Fields {
		return f.Desired.withoutIgnored(f.Desired.declaredFor(f.Live), from).Object
	}
	return differingPaths("", valuesOf(f.Desired.declaredFor(f.Live)), valuesOf(f.Live))
}

// DiffersFrom names the fields in which an object in Git differs from Committed.
func (f Flip) DiffersFrom(inGit *kube.Object) []string {
	return differingPaths("", contentOf(f.Committed()), contentOf(inGit))
}

// RefuseSecrets keeps credentials out of Git, from whose history nothing can be taken back.
func (f Flip) RefuseSecrets() error {
	const byHand = "Commit a form of it that holds no credential, such as an ExternalSecret or a SealedSecret, let that sync, and run again. " +
		`Or leave it at managed_by = "terraform"`
	file := f.Committed()
	text, err := Manifest(file)
	switch {
	case err != nil:
		return err
	case f.Ref().Type == kube.Secret && (len(kube.Map(neededInGit(f.Change, f.Live).Object, "data")) > 0 || file.Object["stringData"] != nil):
		return Refusef("%s holds values, and the provider never commits those. %s", f.Ref(), byHand)
	case f.Desired.Sensitive || f.Prior.Sensitive:
		return Refusef("%s has sensitive = true, so the provider does not commit it. %s", f.Ref(), byHand)
	case redact.Text(text) != text:
		return Refusef("%s has a credential in a URL, so the provider does not commit it. Move the credential to a Secret first", f.Ref())
	}
	return nil
}

// Rehearse refuses a hand-over in which Argo CD's first apply of the file would change the live object.
// serverSide says how Argo CD applies.
func (m Manager) Rehearse(ctx context.Context, f Flip, serverSide bool) error {
	store, err := m.Clusters.Store(ctx, f.Desired.Cluster)
	if err != nil {
		return err
	}
	manager := ""
	if serverSide {
		manager = kinds.ArgoCDFieldManager
	}
	var changed []string
	err = untilNoConflict(ctx, func() error {
		live, err := m.Read(ctx, f.Ref(), f.Live.GetUID())
		if err != nil || live == nil {
			return err
		}
		f.Live = live
		file := f.Committed()
		file.SetResourceVersion(live.GetResourceVersion())
		after, err := store.Rehearse(ctx, file, manager)
		if err == nil {
			changed = differingPaths("", contentOf(live), contentOf(after))
		}
		return err
	})
	if kube.IsDenial(err) || kube.IsInvalid(err) || kube.IsSchemaError(err) {
		return Refusef("cluster %q would refuse Argo CD's apply of %s, so it is not committed: %w", f.Desired.Cluster, f.Ref(), err)
	}
	if err != nil {
		return fmt.Errorf("trying Argo CD's apply of %s as a dry run: %w", f.Ref(), err)
	}
	file := f.Committed()
	return refuseChanges(f, changed, absentFields(lastApplied(f.Live), file.Object), absentFields(neededInGit(f.Change, f.Live), file.Object))
}

func refuseChanges(f Flip, changed, erased, dropped []string) error {
	var reasons []string
	add := func(paths []string, format string) {
		if len(paths) > 0 {
			reasons = append(reasons, fmt.Sprintf(format, "\n\n  "+strings.Join(paths, "\n  ")+"\n\n"))
		}
	}
	add(changed, "Argo CD would change or erase these fields, where the live object differs from the configuration:%s"+
		`Give each of them the value that you want in the configuration, apply that with managed_by = "terraform", and then hand it over`)
	add(erased, "Argo CD would erase these fields, which an earlier kubectl apply has set and the configuration lacks:%s"+
		"Add them to the configuration, or remove the object's annotation "+kube.LastAppliedAnnotation)
	add(dropped, "These fields are dropped from the configuration in the same apply, and nothing would ever remove them:%s"+
		`Drop them in an apply with managed_by = "terraform", and then hand it over`)
	if len(reasons) == 0 {
		return nil
	}
	return Refusef("%s is not committed. %s", f.Ref(), strings.Join(reasons, ".\n\n"))
}

// lastApplied returns the fields that kubectl's last apply has set and live still has. Argo CD applies as kubectl
// does, so it removes each of those that its file lacks.
func lastApplied(live *kube.Object) *kube.Object {
	var fields kube.Fields
	if utiljson.Unmarshal([]byte(kube.Annotation(live, kube.LastAppliedAnnotation)), &fields) != nil {
		return kube.RefOf(live).New()
	}
	stillThere, _ := Observe(withoutServerFields(&kube.Object{Object: fields}, isBookkeeping), WithoutShield(live))
	return stillThere
}

func contentOf(obj *kube.Object) kube.Fields { return withoutServerFields(obj, isBookkeeping).Object }

// differingPaths names each field that differs. A zero value is the same as none.
func differingPaths(path string, before, after any) (paths []string) {
	was, wasMap := before.(kube.Fields)
	now, isMap := after.(kube.Fields)
	wasList, _ := before.([]any)
	nowList, _ := after.([]any)
	switch {
	case wasMap && isMap:
		keys := maps.Clone(was)
		maps.Copy(keys, now)
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			paths = append(paths, differingPaths(strings.TrimPrefix(path+"."+key, "."), was[key], now[key])...)
		}
	case len(wasList) > 0 && len(wasList) == len(nowList):
		for i := range wasList {
			paths = append(paths, differingPaths(fmt.Sprintf("%s[%d]", path, i), wasList[i], nowList[i])...)
		}
	case !reflect.DeepEqual(before, after) && (!isOmitted(before) || !isOmitted(after)):
		paths = []string{path}
	}
	return paths
}
