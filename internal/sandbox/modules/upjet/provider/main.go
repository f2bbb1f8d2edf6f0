//go:build ignore

// Command provider is the Crossplane provider, and its argument is the Vault provider's schema. It
// imports generated packages, so it is hidden from go mod tidy, and is built by its file name.
package main

import (
	"log"
	"os"

	clusterapis "github.com/idp-bridge/terraform-provider-idp/internal/sandbox/modules/upjet/apis/cluster"
	namespacedapis "github.com/idp-bridge/terraform-provider-idp/internal/sandbox/modules/upjet/apis/namespaced"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/modules/upjet/controllers"
	cluster "github.com/idp-bridge/terraform-provider-idp/internal/sandbox/modules/upjet/internal/controller/cluster"
	namespaced "github.com/idp-bridge/terraform-provider-idp/internal/sandbox/modules/upjet/internal/controller/namespaced"
)

func main() {
	if err := controllers.Run(os.Args[1],
		controllers.Scope{AddToScheme: clusterapis.AddToScheme, Setup: cluster.Setup},
		controllers.Scope{AddToScheme: namespacedapis.AddToScheme, Setup: namespaced.Setup},
	); err != nil {
		log.Fatal(err)
	}
}
