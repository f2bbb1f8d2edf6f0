package provider

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

// chattyAction reports progress three times, whatever happens.
type chattyAction struct{ frameworkServer }

func (chattyAction) InvokeAction(context.Context, *tfprotov6.InvokeActionRequest) (*tfprotov6.InvokeActionServerStream, error) {
	return &tfprotov6.InvokeActionServerStream{Events: func(yield func(tfprotov6.InvokeActionEvent) bool) {
		progress := tfprotov6.InvokeActionEvent{Type: tfprotov6.ProgressInvokeActionEventType{}}
		for range 3 {
			if !yield(progress) {
				return
			}
		}
		yield(tfprotov6.InvokeActionEvent{Type: tfprotov6.CompletedInvokeActionEventType{}})
	}}, nil
}

func (chattyAction) StopProvider(context.Context, *tfprotov6.StopProviderRequest) (*tfprotov6.StopProviderResponse, error) {
	return &tfprotov6.StopProviderResponse{}, nil
}

func TestAStoppedActionSendsOnlyItsResult(t *testing.T) {
	server := &interruptReporter{frameworkServer: chattyAction{}}
	stream, err := server.InvokeAction(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	var sent []string
	for event := range stream.Events {
		sent = append(sent, fmt.Sprintf("%T", event.Type))
		if _, err := server.StopProvider(t.Context(), nil); err == nil {
			t.Error("the stop succeeded, so the rest of the stream would be dropped")
		}
	}
	if len(sent) != 2 || !strings.Contains(sent[1], "Completed") {
		t.Errorf("sent %v, want one line of progress and the result", sent)
	}
	if _, err := server.StopProvider(t.Context(), nil); err != nil {
		t.Errorf("a stop with no stream open: %v", err)
	}
}
