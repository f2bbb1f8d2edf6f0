package provider

import (
	"context"
	"math"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"golang.org/x/sync/semaphore"
)

// actionAwaitingServer lets an interrupted action report its failure. Once StopProvider has returned, terraform-plugin-go
// drops an action's remaining events, and Terraform takes a stream that simply ends for a success.
type actionAwaitingServer struct {
	frameworkServer
	// streaming has one unit for each action whose events are being sent.
	streaming *semaphore.Weighted
}

const (
	allActions = math.MaxInt64
	// windDownLimit outlasts an action's clean-up, such as the termination of its sync.
	windDownLimit = 30 * time.Second
)

func awaitingActions(server frameworkServer) actionAwaitingServer {
	return actionAwaitingServer{server, semaphore.NewWeighted(allActions)}
}

func (s actionAwaitingServer) InvokeAction(ctx context.Context, req *tfprotov6.InvokeActionRequest) (*tfprotov6.InvokeActionServerStream, error) {
	if err := s.streaming.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	stream, err := s.frameworkServer.InvokeAction(ctx, req)
	if err != nil {
		s.streaming.Release(1)
		return nil, err
	}
	events := stream.Events
	stream.Events = func(yield func(tfprotov6.InvokeActionEvent) bool) {
		defer s.streaming.Release(1)
		events(yield)
	}
	return stream, nil
}

func (s actionAwaitingServer) StopProvider(ctx context.Context, req *tfprotov6.StopProviderRequest) (*tfprotov6.StopProviderResponse, error) {
	resp, err := s.frameworkServer.StopProvider(ctx, req)
	ctx, cancel := context.WithTimeout(ctx, windDownLimit)
	defer cancel()
	if s.streaming.Acquire(ctx, allActions) == nil {
		s.streaming.Release(allActions)
	}
	return resp, err
}
