package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
)

// fieldManager differs from the provider's, so that the sandbox's writes look like someone else's.
const fieldManager = "sandbox"

// api guesses the plural, which is right for every kind that the sandbox and the tests use.
func (c *Cluster) api(ref kube.Ref) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(ref.New().GroupVersionKind())
	return c.dynamic.Resource(resource).Namespace(ref.Namespace)
}

// Put applies YAML documents as someone other than the provider, status included.
func (c *Cluster) Put(ctx context.Context, text string) error {
	objects, err := kube.ParseDocuments(text)
	if err != nil {
		return err
	}
	return c.PutObjects(ctx, objects...)
}

// PutObjects is Put for parsed objects. It returns once each CRD among them is served.
func (c *Cluster) PutObjects(ctx context.Context, objects ...*kube.Object) error {
	return c.PutAs(ctx, fieldManager, objects...)
}

// PutAs is PutObjects under a field manager of the caller's choice.
func (c *Cluster) PutAs(ctx context.Context, manager string, objects ...*kube.Object) error {
	options := metav1.ApplyOptions{FieldManager: manager, Force: true}
	for _, obj := range objects {
		ref := kube.RefOf(obj)
		_, err := c.api(ref).Apply(ctx, ref.Name, obj, options)
		isCRD := ref.Kind == "CustomResourceDefinition"
		if err == nil && obj.Object["status"] != nil && !isCRD {
			// A kind with no status subresource has stored it already.
			if _, err = c.api(ref).ApplyStatus(ctx, ref.Name, obj, options); kube.Classify(err) == kube.Gone {
				err = nil
			}
		}
		if err == nil && isCRD {
			err = c.awaitServed(ctx, obj)
		}
		if err != nil {
			return fmt.Errorf("applying %s: %w", ref, err)
		}
	}
	return nil
}

func (c *Cluster) awaitServed(ctx context.Context, crd *kube.Object) error {
	served := kube.Type{Kind: kube.String(crd.Object, "spec", "names", "kind")}
	for _, version := range kube.Maps(crd.Object, "spec", "versions") {
		if kube.Bool(version, "storage") {
			served.APIVersion = kube.String(crd.Object, "spec", "group") + "/" + kube.String(version, "name")
		}
	}
	return wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, startTimeout, true, func(ctx context.Context) (bool, error) {
		_, err := c.Get(ctx, served.Named("default", "probe"))
		return kube.Classify(err) == kube.Gone, nil
	})
}

// Edit merge-patches an object as someone other than the provider. patch is YAML or JSON.
func (c *Cluster) Edit(ctx context.Context, ref kube.Ref, patch string, subresource ...string) error {
	body, err := yaml.YAMLToJSON([]byte(patch))
	if err == nil {
		_, err = c.api(ref).Patch(ctx, ref.Name, "application/merge-patch+json", body, metav1.PatchOptions{FieldManager: fieldManager}, subresource...)
	}
	return err
}

// Remove deletes an object if it exists, and does not wait.
func (c *Cluster) Remove(ctx context.Context, ref kube.Ref) error {
	if err := c.api(ref).Delete(ctx, ref.Name, metav1.DeleteOptions{}); kube.Classify(err) != kube.Gone {
		return err
	}
	return nil
}

// putFiles applies the files that match a pattern, in namespace if it is set.
func (c *Cluster) putFiles(ctx context.Context, pattern, namespace string) error {
	files, err := filepath.Glob(pattern)
	if err != nil || len(files) == 0 {
		return errors.Join(err, fmt.Errorf("no file matches %s", pattern))
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		objects, err := kube.ParseDocuments(string(text))
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		for _, obj := range objects {
			obj.SetNamespace(namespace)
		}
		if err := c.PutObjects(ctx, objects...); err != nil {
			return err
		}
	}
	return nil
}

// ServiceAccountToken returns a token for an account that exists.
func (c *Cluster) ServiceAccountToken(ctx context.Context, namespace, name string) (string, error) {
	request := kube.Type{APIVersion: "authentication.k8s.io/v1", Kind: "TokenRequest"}.Named(namespace, name).New()
	account := kube.Type{APIVersion: "v1", Kind: "ServiceAccount"}.Named(namespace, name)
	issued, err := c.api(account).Create(ctx, request, metav1.CreateOptions{}, "token")
	if err != nil {
		return "", err
	}
	return kube.String(issued.Object, "status", "token"), nil
}
