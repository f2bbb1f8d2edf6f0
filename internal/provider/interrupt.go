package provider

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

// interruptReporter makes an interrupted action or query fail. Once StopProvider has succeeded, terraform-plugin-go drops
// the rest of each stream, and Terraform takes a stream that simply ends for a success.
type interruptReporter struct {
	frameworkServer
	actions, stops atomic.Int64
}

// StopProvider cancels every call, and returns an error to keep the actions' streams open. Terraform ignores that error.
// Waiting for the actions would not do: Terraform stops its providers one by one.
func (s *interruptReporter) StopProvider(ctx context.Context, req *tfprotov6.StopProviderRequest) (*tfprotov6.StopProviderResponse, error) {
	s.stops.Add(1)
	resp, err := s.frameworkServer.StopProvider(ctx, req)
	if err == nil && s.actions.Load() > 0 {
		return nil, errors.New("an action has been cancelled, and has yet to report that")
	}
	return resp, err
}

func (s *interruptReporter) InvokeAction(ctx context.Context, req *tfprotov6.InvokeActionRequest) (*tfprotov6.InvokeActionServerStream, error) {
	stops := s.stops.Load()
	stream, err := s.frameworkServer.InvokeAction(ctx, req)
	if err != nil {
		return nil, err
	}
	s.actions.Add(1)
	events := stream.Events
	stream.Events = func(yield func(tfprotov6.InvokeActionEvent) bool) {
		defer s.actions.Add(-1)
		for event := range events {
			// Terraform 1.14 and 1.15 crash on any event that follows a line of progress after an interrupt.
			if _, isProgress := event.Type.(tfprotov6.ProgressInvokeActionEventType); isProgress && s.stops.Load() != stops {
				continue
			}
			if !yield(event) {
				return
			}
		}
	}
	return stream, nil
}

// ListResource can return an error, because a query has found all its results before it streams the first.
func (s *interruptReporter) ListResource(ctx context.Context, req *tfprotov6.ListResourceRequest) (*tfprotov6.ListResourceServerStream, error) {
	stops := s.stops.Load()
	stream, err := s.frameworkServer.ListResource(ctx, req)
	if s.stops.Load() != stops {
		return nil, errors.New("the query was interrupted, so run it again")
	}
	return stream, err
}
