// Command sandbox serves the make targets: it runs the demos, keeps a sandbox running for trying
// things by hand, installs the provider, and runs pinned tools.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
)

var commands = map[string]func(ctx context.Context, args []string) error{
	"demo":           demo,
	"demo-migration": demoMigration,
	"demo-adoption":  demoAdoption,
	"test-real":      testReal,
	"bench":          bench,
	"up":             up,
	"serve":          serve,
	"down":           down,
	"install":        install,
	"fetch":          func(ctx context.Context, _ []string) error { return sandbox.FetchPlatform(ctx) },
	"fetch-adoption": func(ctx context.Context, _ []string) error { return sandbox.FetchAdoption(ctx) },
	"lint":           lint,
	"snapshot":       snapshot,
	"docs":           docs,
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "sandbox:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if len(os.Args) < 2 || commands[os.Args[1]] == nil {
		return errors.New("run this through make; `make help` lists the targets")
	}
	return commands[os.Args[1]](ctx, os.Args[2:])
}

// interruptOnCrash reports a server that has died, and ends the command as a signal from the user would.
func interruptOnCrash(s *sandbox.Sandbox) {
	fmt.Fprintln(os.Stderr, "sandbox:", <-s.Crashed())
	_ = syscall.Kill(os.Getpid(), syscall.SIGTERM) // A process may always signal itself.
}
