// Command terraform-provider-idp is the plugin that Terraform and OpenTofu start.
package main

import (
	"flag"
	"log"

	"github.com/idp-bridge/terraform-provider-idp/internal/provider"
)

// version is set at link time for a release.
var version = "dev"

func main() {
	debug := flag.Bool("debug", false, "wait for Terraform to attach, for use under a debugger")
	flag.Parse()
	if err := provider.Serve(version, *debug); err != nil {
		log.Fatal(err)
	}
}
