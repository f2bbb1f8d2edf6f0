package bootstrap

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/idp-bridge/terraform-provider-idp/internal/argocd"
	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
)

// inventoryMark holds an inventory on the cluster Secret.
const inventoryMark = lifecycle.MarkPrefix + "inventory"

// inventory lists what a registration may have made. An entry is added before its object is written and
// dropped after the object is removed, so the next run finds what a failed or killed one has left, although
// state never heard of it. Its JSON is a released format.
type inventory struct {
	// Servers are the cluster's URLs. Through Argo CD's API, each URL has a Secret of its own.
	Servers      []string     `json:"servers,omitempty"`
	Applications []string     `json:"applications,omitempty"`
	Accounts     []accountUse `json:"accounts,omitempty"`
	// Replaces is the URL of the Secret that this one was made to replace.
	Replaces string `json:"replaces,omitempty"`
}

// inventoryOn reports false for a Secret that is nil, or that another tool or release 0.1 has written.
func inventoryOn(secret *kube.Object) (inventory, bool) {
	var found inventory
	if secret == nil || json.Unmarshal([]byte(kube.Annotation(secret, inventoryMark)), &found) != nil {
		return inventory{}, false
	}
	return found, true
}

func (i inventory) String() string {
	text, _ := json.Marshal(i) //nolint:errchkjson // Strings and booleans always encode.
	return string(text)
}

func (i inventory) with(other inventory) inventory {
	return inventory{
		Servers:      union(i.Servers, other.Servers),
		Applications: union(i.Applications, other.Applications),
		Accounts:     union(i.Accounts, other.Accounts),
		Replaces:     other.Replaces,
	}
}

func union[T any](first, second []T) []T {
	all := slices.Clone(first)
	for _, item := range second {
		if !slices.ContainsFunc(all, func(present T) bool { return reflect.DeepEqual(present, item) }) {
			all = append(all, item)
		}
	}
	return all
}

// hasLeftovers reports whether the inventory lists more than a finished write of spec would.
func (i inventory) hasLeftovers(spec Spec) bool {
	extraAccounts := len(i.Accounts) > 1 && spec.Credentials.Source != FromExisting
	return len(i.Servers) > 1 || extraAccounts || len(spec.otherApplications(i.Applications)) > 0
}

// wantedInventory is what a finished write of spec leaves.
func (r Registrar) wantedInventory(ctx context.Context, spec Spec, server string) (inventory, error) {
	wanted := inventory{Servers: []string{server}}
	if spec.Application != nil && !spec.ApplicationInGit {
		wanted.Applications = []string{spec.Application.Name}
	}
	if !r.usesAccount(ctx, spec) {
		return wanted, nil
	}
	user, err := r.userID(ctx, server)
	wanted.Accounts = []accountUse{useOf(spec, user)}
	return wanted, err
}

// inventoryOf returns what the registration in state has made. Where secret is nil or has no inventory,
// that is worked out from state.
func (r Registrar) inventoryOf(ctx context.Context, state State, secret *kube.Object) (inventory, error) {
	// An external Secret is not ours, and after a move neither is the account.
	if state.External || state.MovedFrom != nil {
		return inventory{}, nil
	}
	if recorded, ok := inventoryOn(secret); ok {
		return recorded, nil
	}
	implied, err := r.wantedInventory(ctx, state.Spec, state.RegisteredAt)
	if err != nil || len(implied.Accounts) == 0 {
		return implied, err
	}
	hub, err := r.hubAddress(ctx)
	implied.Accounts = append(implied.Accounts, useOf(state.Spec, hub))
	return implied, err
}

// saveInventory changes nothing else of the Secret.
func (r Registrar) saveInventory(ctx context.Context, secret *kube.Object, i inventory) error {
	if kube.Annotation(secret, inventoryMark) == i.String() {
		return nil
	}
	patch := kube.Fields{}
	kube.Set(patch, i.String(), "metadata", "annotations", inventoryMark)
	_, err := r.lifecycle.Patch(ctx, clusters.ArgoCD, secret, patch)
	return err
}

// successorOf returns the Secret with which an unfinished update has replaced the one in state, or nil.
// There is one only where a new URL needs a new Secret.
func (r Registrar) successorOf(ctx context.Context, state State) (*kube.Object, error) {
	if state.External || state.RegisteredAt == "" || r.hub.Transport().Can(argocd.StoredSecrets) {
		return nil, nil //nolint:nilnil // Absence is an answer.
	}
	secrets, err := r.hub.Registrations(ctx, r.clusters.Snapshot())
	for _, secret := range secrets {
		if made, _ := inventoryOn(secret); made.Replaces == state.RegisteredAt && r.lifecycle.MayResume(secret) {
			return secret, nil
		}
	}
	return nil, err
}

// refreshSecret follows a Secret that is gone to its successor, and returns state with the Secret that it found.
func (r Registrar) refreshSecret(ctx context.Context, state State) (State, lifecycle.Observation, error) {
	found, err := r.lifecycle.Refresh(ctx, r.managedSecret(state))
	if err != nil || found.Presence != lifecycle.Gone {
		return state, found, err
	}
	successor, err := r.successorOf(ctx, state)
	if err != nil || successor == nil {
		return state, found, err
	}
	state.SecretName = successor.GetName()
	state.RegisteredAt = argocd.ServerOf(successor)
	found, err = r.lifecycle.Refresh(ctx, r.managedSecret(state))
	return state, found, err
}

// removeLeftoverSecrets deletes each Secret that an unfinished write has made for another URL than that of current.
func (r Registrar) removeLeftoverSecrets(ctx context.Context, made inventory, current *kube.Object) error {
	for _, server := range made.Servers {
		ref := r.hub.SecretRef(current.GetName(), server)
		if ref.Name == current.GetName() {
			continue
		}
		left, err := r.lifecycle.Read(ctx, ref, "")
		if err != nil {
			return err
		}
		if left != nil && r.lifecycle.MayResume(left) && argocd.ServerOf(left) == server {
			if err := r.lifecycle.Delete(ctx, ref.Cluster, left); err != nil {
				return err
			}
		}
	}
	return nil
}
