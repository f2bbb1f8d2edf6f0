// Command argocd holds the parts of Argo CD that the sandbox runs, which builds sooner than all of it.
package main

import (
	"cmp"
	"fmt"
	"log"
	"os"
	"path/filepath"

	controller "github.com/argoproj/argo-cd/v2/cmd/argocd-application-controller/commands"
	sets "github.com/argoproj/argo-cd/v2/cmd/argocd-applicationset-controller/commands"
	askpass "github.com/argoproj/argo-cd/v2/cmd/argocd-git-ask-pass/commands"
	repos "github.com/argoproj/argo-cd/v2/cmd/argocd-repo-server/commands"
	server "github.com/argoproj/argo-cd/v2/cmd/argocd-server/commands"
)

func main() {
	// The repo server sets the variable when it has Git ask this program for a password.
	if err := run(cmp.Or(os.Getenv("ARGOCD_BINARY_NAME"), filepath.Base(os.Args[0]))); err != nil {
		log.Fatal(err)
	}
}

func run(part string) error {
	switch part {
	case "argocd-application-controller":
		return controller.NewCommand().Execute()
	case "argocd-applicationset-controller":
		return sets.NewCommand().Execute()
	case "argocd-git-ask-pass":
		return askpass.NewCommand().Execute()
	case "argocd-repo-server":
		return repos.NewCommand().Execute()
	case "argocd-server":
		return server.NewCommand().Execute()
	}
	return fmt.Errorf("this build of Argo CD has no %s", part)
}
