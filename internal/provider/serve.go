package provider

import (
	"context"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"

	"github.com/idp-bridge/terraform-provider-idp/internal/notify"
)

// Serve runs the plugin until Terraform ends it.
func Serve(version string, underDebugger bool) error {
	quietSDK()
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200) // The heap is small, and nearly all of it is garbage at once.
	}
	var options []tf6server.ServeOpt
	if underDebugger {
		options = append(options, tf6server.WithManagedDebug())
	}
	// Terraform tells the plugin to exit right after its last call, when the end of the last wait may not be posted yet.
	events := &notify.Queue{}
	defer events.Flush()
	return tf6server.Serve("registry.terraform.io/idp-bridge/idp", func() tfprotov6.ProviderServer { return serverOf(idpProvider{version, events}) }, options...)
}

// NewServer returns the protocol server that Serve runs, for tests that run it in their own process.
func NewServer(version string) tfprotov6.ProviderServer { return serverOf(New(version)) }

func serverOf(p provider.Provider) tfprotov6.ProviderServer {
	server := providerserver.NewProtocol6(p)().(frameworkServer) //nolint:forcetypeassert // Every test would panic.
	return contextLeakWorkaround{&interruptReporter{frameworkServer: redactingServer{server}}}
}

// quietSDK turns off the SDK's trace unless someone asks for a log. It is written whether or not
// Terraform keeps it, and is a fifth of the provider's work in a plan.
func quietSDK() {
	if slices.ContainsFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "TF_LOG") }) {
		return
	}
	for _, name := range []string{"TF_LOG_SDK", "TF_LOG_SDK_PROTO", "TF_LOG_SDK_FRAMEWORK"} {
		_ = os.Setenv(name, "OFF") // It fails only on an invalid name.
	}
}

type frameworkServer interface {
	tfprotov6.ProviderServer
	tfprotov6.ListResourceServer
	tfprotov6.ActionServer
}

// contextLeakWorkaround exists because the framework keeps the context of every call until the process ends,
// and with it that call's loggers: over 100 MB for two thousand resources. The calls that are made for
// each resource therefore get a context that lets go of them.
type contextLeakWorkaround struct{ frameworkServer }

// detachableContext has the values of another context until it is given back.
type detachableContext struct {
	context.Context //nolint:containedctx // It is a context.
	source          atomic.Pointer[context.Context]
}

func (b *detachableContext) Value(key any) any {
	own := b.Context.Value(key)
	if lender := b.source.Load(); own == nil && lender != nil {
		return (*lender).Value(key)
	}
	return own
}

func withDetachedContext[Request, Response any](ctx context.Context, call func(context.Context, Request) (Response, error), req Request) (Response, error) {
	own, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	b := &detachableContext{Context: own}
	b.source.Store(&ctx)
	defer b.source.Store(nil)
	return call(b, req)
}

func (s contextLeakWorkaround) ValidateResourceConfig(ctx context.Context, req *tfprotov6.ValidateResourceConfigRequest) (*tfprotov6.ValidateResourceConfigResponse, error) {
	return withDetachedContext(ctx, s.frameworkServer.ValidateResourceConfig, req)
}

func (s contextLeakWorkaround) UpgradeResourceState(ctx context.Context, req *tfprotov6.UpgradeResourceStateRequest) (*tfprotov6.UpgradeResourceStateResponse, error) {
	return withDetachedContext(ctx, s.frameworkServer.UpgradeResourceState, req)
}

func (s contextLeakWorkaround) UpgradeResourceIdentity(ctx context.Context, req *tfprotov6.UpgradeResourceIdentityRequest) (*tfprotov6.UpgradeResourceIdentityResponse, error) {
	return withDetachedContext(ctx, s.frameworkServer.UpgradeResourceIdentity, req)
}

func (s contextLeakWorkaround) ReadResource(ctx context.Context, req *tfprotov6.ReadResourceRequest) (*tfprotov6.ReadResourceResponse, error) {
	return withDetachedContext(ctx, s.frameworkServer.ReadResource, req)
}

func (s contextLeakWorkaround) PlanResourceChange(ctx context.Context, req *tfprotov6.PlanResourceChangeRequest) (*tfprotov6.PlanResourceChangeResponse, error) {
	return withDetachedContext(ctx, s.frameworkServer.PlanResourceChange, req)
}

func (s contextLeakWorkaround) ApplyResourceChange(ctx context.Context, req *tfprotov6.ApplyResourceChangeRequest) (*tfprotov6.ApplyResourceChangeResponse, error) {
	return withDetachedContext(ctx, s.frameworkServer.ApplyResourceChange, req)
}
