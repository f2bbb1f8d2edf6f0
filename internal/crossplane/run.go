package crossplane

import (
	"sync"
)

// Run is what the operations of one Terraform run share. Its zero value is ready to use.
type Run struct {
	// definitions maps a definitionKey to its *definition.
	definitions sync.Map

	mu sync.Mutex
	// claims holds what each resource of the run stands for.
	claims map[claimant]subject
}
