// Package controllers runs the generated controllers against KUBECONFIG, VAULT_ADDR and VAULT_TOKEN. It opens no port.
package controllers

import (
	"context"
	"errors"
	"os"
	"time"

	crossplane "github.com/crossplane/crossplane-runtime/v2/pkg/controller"
	"github.com/crossplane/crossplane-runtime/v2/pkg/feature"
	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/crossplane/crossplane-runtime/v2/pkg/ratelimiter"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/crossplane/upjet/v2/pkg/controller"
	"github.com/crossplane/upjet/v2/pkg/terraform"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2/textlogger"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/modules/upjet/config"
)

// Scope is what Upjet has generated for the cluster-scoped kinds, or for the namespaced ones.
type Scope struct {
	AddToScheme func(*runtime.Scheme) error
	Setup       func(ctrl.Manager, controller.Options) error
}

// Run reconciles until it is interrupted. schemaFile holds the Vault provider's schema.
func Run(schemaFile string, clusterScope, namespacedScope Scope) error {
	if os.Getenv("KUBECONFIG") == "" || os.Getenv("VAULT_ADDR") == "" {
		return errors.New("set KUBECONFIG and VAULT_ADDR")
	}
	schema, err := os.ReadFile(schemaFile)
	if err != nil {
		return err
	}
	cluster, namespaced, err := config.Providers(schema)
	if err != nil {
		return err
	}
	connection, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return err
	}
	connection.QPS = -1
	ctrl.SetLogger(textlogger.NewLogger(textlogger.NewConfig(textlogger.Verbosity(1))))
	manager, err := ctrl.NewManager(connection, ctrl.Options{Metrics: metrics.Options{BindAddress: "0"}})
	if err != nil {
		return err
	}
	if err := errors.Join(clusterScope.AddToScheme(manager.GetScheme()), namespacedScope.AddToScheme(manager.GetScheme())); err != nil {
		return err
	}
	forCluster := options()
	forNamespaces := forCluster
	forCluster.Provider, forNamespaces.Provider = cluster, namespaced
	if err := errors.Join(clusterScope.Setup(manager, forCluster), namespacedScope.Setup(manager, forNamespaces)); err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}

func options() controller.Options {
	logger, features := logging.NewLogrLogger(ctrl.Log), &feature.Flags{}
	features.Enable(config.EnableBetaManagementPolicies)
	return controller.Options{
		Options: crossplane.Options{
			Logger: logger, Features: features,
			// The published providers poll as rarely, so nothing may count on a poll.
			PollInterval:      10 * time.Minute,
			GlobalRateLimiter: ratelimiter.NewGlobal(100), MaxConcurrentReconciles: 4,
		},
		OperationTrackerStore: controller.NewOperationStore(logger),
		WorkspaceStore:        terraform.NewWorkspaceStore(logger, terraform.WithFeatures(features)),
		SetupFn:               setUpTerraform,
	}
}

func setUpTerraform(context.Context, client.Client, resource.Managed) (terraform.Setup, error) {
	return terraform.Setup{
		// The versions in use are those on PATH and in the mirror. This one only labels the state that Upjet writes.
		Version:     "1.0.0",
		Requirement: terraform.ProviderRequirement{Source: "hashicorp/vault", Version: ">= 5.0.0"},
		// A child token would be a write in Vault's audit log.
		Configuration: terraform.ProviderConfiguration{"skip_child_token": true},
	}, nil
}
