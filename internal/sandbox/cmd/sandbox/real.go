package main

import (
	"context"
	"errors"
	"os"

	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/programs"
	"github.com/idp-bridge/terraform-provider-idp/internal/sandbox/realspace"
)

// testReal starts no server. The sandbox only holds the provider and the workspace.
func testReal(ctx context.Context, _ []string) (err error) {
	target, err := realspace.ReadTarget(os.Getenv)
	if err != nil {
		return err
	}
	s, err := sandbox.New(ctx)
	if err != nil {
		return err
	}
	defer func() {
		if !errors.Is(err, realspace.ErrLeftBehind) {
			s.Close()
		}
	}()
	env, err := s.InstallProvider(ctx)
	if err != nil {
		return err
	}
	workspace, err := s.NewWorkspace(ctx, programs.Terraform, append(realspace.Inherited(os.Environ()), env...))
	if err != nil {
		return err
	}
	return realspace.Run(ctx, target, realspace.NewGroup(), workspace, os.Stdout)
}
