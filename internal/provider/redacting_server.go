package provider

import (
	"context"
	"iter"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/idp-bridge/terraform-provider-idp/internal/readiness"
	"github.com/idp-bridge/terraform-provider-idp/internal/redact"
)

// redactingServer hides the credentials of URLs in the errors and warnings of each call that can reach a
// cluster, and removes terminal codes. It sits at the protocol so that no type can forget to, and the SDK
// logs only what has passed it.
type redactingServer struct{ frameworkServer }

func redactDiagnostics(diagnostics []*tfprotov6.Diagnostic) {
	for _, d := range diagnostics {
		d.Summary = redact.Text(readiness.Printable(d.Summary))
		d.Detail = redact.Text(readiness.Printable(d.Detail))
	}
}

func (s redactingServer) ConfigureProvider(
	ctx context.Context, req *tfprotov6.ConfigureProviderRequest,
) (*tfprotov6.ConfigureProviderResponse, error) {
	resp, err := s.frameworkServer.ConfigureProvider(ctx, req)
	if resp != nil {
		redactDiagnostics(resp.Diagnostics)
	}
	return resp, err
}

func (s redactingServer) ReadResource(
	ctx context.Context, req *tfprotov6.ReadResourceRequest,
) (*tfprotov6.ReadResourceResponse, error) {
	resp, err := s.frameworkServer.ReadResource(ctx, req)
	if resp != nil {
		redactDiagnostics(resp.Diagnostics)
	}
	return resp, err
}

func (s redactingServer) PlanResourceChange(
	ctx context.Context, req *tfprotov6.PlanResourceChangeRequest,
) (*tfprotov6.PlanResourceChangeResponse, error) {
	resp, err := s.frameworkServer.PlanResourceChange(ctx, req)
	if resp != nil {
		redactDiagnostics(resp.Diagnostics)
	}
	return resp, err
}

func (s redactingServer) ApplyResourceChange(
	ctx context.Context, req *tfprotov6.ApplyResourceChangeRequest,
) (*tfprotov6.ApplyResourceChangeResponse, error) {
	resp, err := s.frameworkServer.ApplyResourceChange(ctx, req)
	if resp != nil {
		redactDiagnostics(resp.Diagnostics)
	}
	return resp, err
}

func (s redactingServer) MoveResourceState(
	ctx context.Context, req *tfprotov6.MoveResourceStateRequest,
) (*tfprotov6.MoveResourceStateResponse, error) {
	resp, err := s.frameworkServer.MoveResourceState(ctx, req)
	if resp != nil {
		redactDiagnostics(resp.Diagnostics)
	}
	return resp, err
}

func (s redactingServer) ReadDataSource(
	ctx context.Context, req *tfprotov6.ReadDataSourceRequest,
) (*tfprotov6.ReadDataSourceResponse, error) {
	resp, err := s.frameworkServer.ReadDataSource(ctx, req)
	if resp != nil {
		redactDiagnostics(resp.Diagnostics)
	}
	return resp, err
}

func (s redactingServer) OpenEphemeralResource(
	ctx context.Context, req *tfprotov6.OpenEphemeralResourceRequest,
) (*tfprotov6.OpenEphemeralResourceResponse, error) {
	resp, err := s.frameworkServer.OpenEphemeralResource(ctx, req)
	if resp != nil {
		redactDiagnostics(resp.Diagnostics)
	}
	return resp, err
}

func (s redactingServer) PlanAction(
	ctx context.Context, req *tfprotov6.PlanActionRequest,
) (*tfprotov6.PlanActionResponse, error) {
	resp, err := s.frameworkServer.PlanAction(ctx, req)
	if resp != nil {
		redactDiagnostics(resp.Diagnostics)
	}
	return resp, err
}

func (s redactingServer) ListResource(
	ctx context.Context, req *tfprotov6.ListResourceRequest,
) (*tfprotov6.ListResourceServerStream, error) {
	stream, err := s.frameworkServer.ListResource(ctx, req)
	if stream != nil && stream.Results != nil {
		stream.Results = visiting(stream.Results, func(result tfprotov6.ListResourceResult) { redactDiagnostics(result.Diagnostics) })
	}
	return stream, err
}

func (s redactingServer) InvokeAction(
	ctx context.Context, req *tfprotov6.InvokeActionRequest,
) (*tfprotov6.InvokeActionServerStream, error) {
	stream, err := s.frameworkServer.InvokeAction(ctx, req)
	if stream != nil && stream.Events != nil {
		stream.Events = visiting(stream.Events, func(event tfprotov6.InvokeActionEvent) {
			if completed, ok := event.Type.(tfprotov6.CompletedInvokeActionEventType); ok {
				redactDiagnostics(completed.Diagnostics)
			}
		})
	}
	return stream, err
}

// visiting calls visit on each item before it passes the item on.
func visiting[T any](items iter.Seq[T], visit func(T)) iter.Seq[T] {
	return func(yield func(T) bool) {
		items(func(item T) bool {
			visit(item)
			return yield(item)
		})
	}
}
