package sandbox

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// expectUpdates checks that, since the last step, the audit log has had one update of each path and no other write.
func (r *adoptionRun) expectUpdates(paths []string) error {
	all, err := r.vault.Writes()
	if err != nil {
		return err
	}
	writes := slices.Sorted(slices.Values(all[r.writesSeen:]))
	r.writesSeen = len(all)
	wanted := kube.MapSlice(slices.Sorted(slices.Values(paths)), func(path string) string { return "update " + path })
	if !slices.Equal(writes, wanted) {
		return fmt.Errorf("the audit log has the writes %q, and should have %q", writes, wanted)
	}
	r.say("Writes in Vault's audit log: %d\n%s", len(writes), strings.Join(writes, "\n"))
	return nil
}

// readIdentities leaves out the policy, which has nothing but its name. The audit log would show its deletion.
func (r *adoptionRun) readIdentities(ctx context.Context) (map[string]string, error) {
	identities := map[string]string{}
	for name, at := range map[string]struct{ path, field string }{
		"mount UUID":       {r.mount(), "uuid"},
		"backend accessor": {"sys/auth/" + r.prefix + "-machines", "accessor"},
		"role id":          {r.role() + "/role-id", "role_id"},
		"group id":         {r.group(), "id"},
	} {
		data, err := r.vault.Read(ctx, at.path)
		if err != nil {
			return nil, err
		}
		if identities[name] = kube.String(data, at.field); identities[name] == "" {
			return nil, fmt.Errorf("there is no %s at %s", name, at.path)
		}
	}
	return identities, nil
}

func (r *adoptionRun) expectSameResources(ctx context.Context) error {
	identities, err := r.readIdentities(ctx)
	if err != nil {
		return err
	}
	if !maps.Equal(identities, r.identities) {
		return fmt.Errorf("something was recreated: Vault has %v, and first had %v", identities, r.identities)
	}
	r.say("Still the first: %s.", strings.Join(slices.Sorted(maps.Keys(identities)), ", "))
	return nil
}

func (r *adoptionRun) value(ctx context.Context, path string, field ...string) (string, error) {
	data, err := r.vault.Read(ctx, path)
	return fmt.Sprint(kube.Value(data, field...)), err
}

func (r *adoptionRun) expectValue(ctx context.Context, want, path string, field ...string) error {
	got, err := r.value(ctx, path, field...)
	if err != nil {
		return err
	}
	found := fmt.Sprintf("%s has %s = %q", path, strings.Join(field, "."), got)
	if got != want {
		return fmt.Errorf("%s, and should have %q", found, want)
	}
	r.say("%s", found)
	return nil
}

func (r *adoptionRun) awaitValue(ctx context.Context, want, path string, field ...string) error {
	if err := poll(ctx, fmt.Sprintf("%s has %q", path, want), func(ctx context.Context) (bool, error) {
		got, err := r.value(ctx, path, field...)
		return got == want, err
	}); err != nil {
		return err
	}
	return r.expectValue(ctx, want, path, field...)
}
