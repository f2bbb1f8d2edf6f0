// Command terraform-provider-idp is the plugin that Terraform and OpenTofu start.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	runtimedebug "runtime/debug"

	"github.com/idp-bridge/terraform-provider-idp/internal/provider"
)

// version is set at link time for a release.
var version = "dev"

func main() {
	debug := flag.Bool("debug", false, "wait for Terraform to attach, for use under a debugger")
	flag.Parse()
	if os.Getenv("GOGC") == "" {
		runtimedebug.SetGCPercent(300) // The heap is small, and nearly all of it is garbage at once.
	}
	if err := provider.Serve(context.Background(), version, *debug); err != nil {
		log.Fatal(err)
	}
}
