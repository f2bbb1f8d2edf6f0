package sandbox

import (
	"context"
	_ "embed"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/idp-bridge/terraform-provider-idp/internal/kinds"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

//go:embed backup_crds.yaml
var backupCRDs string

var backupConfig = kube.Type{APIVersion: kinds.Backup.APIVersion, Kind: "SharedBackupConfig"}

const (
	// backupStep is how long each phase and each attempt of a backup takes.
	backupStep    = time.Second
	backupRetries = 2
)

// RunBackups stands in for the backup controller of Spaces in one group, until ctx ends. A backup holds a plane's
// Namespaces, ConfigMaps and Secrets, in memory.
func (sp *Spaces) RunBackups(ctx context.Context, group string) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		// Whatever fails is tried again at the next step.
		backups, _, _ := sp.host.List(ctx, kube.Query{Type: kinds.Backup, Namespace: group})
		for _, backup := range backups {
			if next := sp.nextBackupStatus(ctx, backup); next != nil {
				_ = sp.patch(ctx, backup, kube.Fields{"status": next}, "status")
			}
		}
	}, backupStep)
}

// nextBackupStatus is nil for a backup that has ended. None runs twice.
func (sp *Spaces) nextBackupStatus(ctx context.Context, backup *kube.Object) kube.Fields {
	inPhase := func(phase string, c condition) kube.Fields {
		return kube.Fields{"phase": phase, "conditions": []any{c.fields()}}
	}
	switch kube.String(backup.Object, "status", "phase") {
	case "":
		return kube.Fields{"phase": "Pending"}
	case "Pending":
		return kube.Fields{"phase": "InProgress"}
	case "InProgress":
		err := sp.export(ctx, backup)
		retries := kube.Int(backup.Object, "status", "retries")
		switch {
		case err == nil:
			return inPhase("Completed", condition{"Completed", true, "BackupSuccess", ""})
		case retries >= backupRetries:
			return inPhase("Failed", condition{"Failed", true, "BackupFailed", err.Error()})
		}
		retrying := inPhase("InProgress", condition{"Failed", false, "BackupRetry", err.Error()})
		retrying["retries"] = retries + 1
		return retrying
	}
	return nil
}

func (sp *Spaces) export(ctx context.Context, backup *kube.Object) error {
	group := backup.GetNamespace()
	if err := sp.checkStorage(ctx, backup); err != nil {
		return err
	}
	id := group + "/" + kube.String(backup.Object, "spec", "controlPlane")
	sp.mu.Lock()
	var p plane
	if known := sp.planes[id]; known != nil {
		p = *known
	}
	sp.mu.Unlock()
	if p.api == nil {
		return fmt.Errorf("control plane %s does not exist or is not ready", id)
	}
	if !p.owned {
		return nil // What a shared API server holds belongs to other planes too.
	}
	var saved []*kube.Object
	for _, t := range []kube.Type{kube.Namespace, kube.ConfigMap, kube.Secret} {
		objects, _, err := p.api.List(ctx, kube.Query{Type: t})
		if err != nil {
			return err
		}
		for _, obj := range objects {
			if !strings.HasPrefix(obj.GetNamespace(), "kube-") && !strings.HasPrefix(obj.GetName(), "kube-") {
				copied := t.Named(obj.GetNamespace(), obj.GetName()).New()
				if data := obj.Object["data"]; data != nil {
					copied.Object["data"] = data
				}
				saved = append(saved, copied)
			}
		}
	}
	sp.backups.Store(backup.GetUID(), saved)
	return nil
}

func (sp *Spaces) checkStorage(ctx context.Context, backup *kube.Object) error {
	config, err := sp.host.Get(ctx, backupConfig.Named(backup.GetNamespace(), kube.String(backup.Object, "spec", "configRef", "name")))
	if err != nil {
		return err
	}
	credentials := kube.Map(config.Object, "spec", "objectStorage", "credentials")
	if credentials["source"] != "Secret" {
		return nil
	}
	secret, err := sp.host.Get(ctx, kube.Secret.Named(backup.GetNamespace(), kube.String(credentials, "secretRef", "name")))
	if key := kube.String(credentials, "secretRef", "key"); err == nil && kube.SecretValue(secret, key) == "" {
		return fmt.Errorf("the bucket's Secret has no key %q", key)
	}
	return err
}

// backupToRestore returns what a plane is to start with, or why its restore has failed. Whether Spaces would wait
// for an unfinished Backup is not published, so the stand-in does not. It has no schedules.
func (sp *Spaces) backupToRestore(ctx context.Context, obj *kube.Object) (saved []*kube.Object, failure string, err error) {
	restore := kube.Map(obj.Object, "spec", "restore")
	if restore == nil || restore["finishedAt"] != nil {
		return nil, "", nil
	}
	for _, c := range kube.Maps(obj.Object, "status", "conditions") {
		if c["type"] == "Restored" && c["reason"] == "Failed" {
			return nil, kube.String(c, "message"), nil
		}
	}
	kind, name := kube.String(restore, "source", "kind"), kube.String(restore, "source", "name")
	backup, err := sp.host.Get(ctx, kinds.Backup.Named(obj.GetNamespace(), name))
	switch {
	case kind != kinds.Backup.Kind, kube.Classify(err) == kube.Gone:
		return nil, fmt.Sprintf("there is no %s %s", kind, name), nil
	case err != nil:
		return nil, "", err
	case kube.String(backup.Object, "status", "phase") != "Completed":
		return nil, fmt.Sprintf("Backup %s has not completed", name), nil
	}
	stored, _ := sp.backups.Load(backup.GetUID())
	saved, _ = stored.([]*kube.Object)
	return saved, "", nil
}
