package tfschema

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/idp-bridge/terraform-provider-idp/internal/clusters"
	"github.com/idp-bridge/terraform-provider-idp/internal/kube"
	"github.com/idp-bridge/terraform-provider-idp/internal/lifecycle"
	"github.com/idp-bridge/terraform-provider-idp/internal/redact"
)

// IsDNSLabel accepts a name such as a namespace's.
func IsDNSLabel(value string) error {
	if len(validation.IsDNS1123Label(value)) > 0 {
		return fmt.Errorf("%q is not a valid name: use at most 63 lower-case letters, digits and hyphens, with a letter or digit at each end", value)
	}
	return nil
}

// IsObjectName accepts the name of most kinds of object.
func IsObjectName(value string) error {
	if len(validation.IsDNS1123Subdomain(value)) > 0 {
		return fmt.Errorf("%q is not a valid name: use at most 253 lower-case letters, digits, hyphens and dots, with a letter "+
			"or digit at each end", value)
	}
	return nil
}

// IsPathSegment is as loose as Kubernetes: some kinds allow names such as system:controller.
func IsPathSegment(name string) error {
	if strings.ContainsAny(name, "/%") || name == "." || name == ".." {
		return fmt.Errorf("%q cannot be an object's name: give the namespace in its own argument", name)
	}
	return nil
}

func isMetadataKey(key string) error {
	if strings.HasPrefix(key, lifecycle.MarkPrefix) {
		return fmt.Errorf("keys that start with %s are the provider's own: use another", lifecycle.MarkPrefix)
	}
	if problems := validation.IsQualifiedName(key); len(problems) > 0 {
		return fmt.Errorf("%q is not a valid key: %s", key, problems[0])
	}
	return nil
}

func isLabelValue(value string) error {
	if len(validation.IsValidLabelValue(value)) > 0 {
		return fmt.Errorf("%q is not a valid label value: use at most 63 letters, digits, '-', '_' and '.', or put it in an annotation", value)
	}
	return nil
}

// IsSelector accepts a label selector in kubectl's syntax.
func IsSelector(value string) error {
	if _, err := labels.Parse(value); err != nil {
		return fmt.Errorf(`this is not a label selector such as "app=web,tier in (a,b)": %w`, err)
	}
	return nil
}

// IsManifestSelector is IsSelector for one that a manifest has to hold.
func IsManifestSelector(value string) error {
	_, err := kube.SelectorFields(value)
	return err
}

// IsDataKey accepts a key of a Secret or a ConfigMap.
func IsDataKey(key string) error {
	if problems := validation.IsConfigMapKey(key); len(problems) > 0 {
		return errors.New(problems[0])
	}
	return nil
}

// IsDuration accepts a Go duration that is not negative.
func IsDuration(value string) error {
	if parsed, err := time.ParseDuration(value); err != nil || parsed < 0 {
		return fmt.Errorf(`%q is not a duration: write a number and a unit, such as "30s", "5m" or "1h30m"`, value)
	}
	return nil
}

// IsClusterBlockName accepts a name that cannot be taken for a control plane's id.
func IsClusterBlockName(name string) error {
	if strings.Contains(name, "/") {
		return errors.New("a name with a slash means a control plane: choose one without")
	}
	return clusters.ValidateName(name)
}

// IsAPIVersion accepts the apiVersion of a manifest.
func IsAPIVersion(value string) error {
	_, err := kube.ParseAPIVersion(value)
	return err
}

// IsServer accepts an API server's address.
func IsServer(value string) error {
	_, err := kube.CleanServer(value)
	return err
}

// IsPEM accepts PEM, or base64 of PEM.
func IsPEM(value string) error {
	_, err := kube.CleanPEM("this", value)
	return err
}

// IsRepositoryURL refuses a URL that holds a credential. Its errors never quote the value.
func IsRepositoryURL(value string) error {
	if strings.TrimSpace(value) != value {
		return errors.New("the URL starts or ends with white space: remove it, with trimspace() if it comes from a file")
	}
	if redact.URL(value) != value {
		return errors.New("the URL holds a credential, which would be stored in state: take it out, and give it to an " +
			"idp_argocd_repository, or to a GitRepo's credentials block")
	}
	if strings.Contains(value, redact.Placeholder+"@") {
		return fmt.Errorf("%s@ stands for a credential that a plan has hidden: remove it from the URL", redact.Placeholder)
	}
	return nil
}
