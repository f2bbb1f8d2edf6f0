SANDBOX := go run ./internal/sandbox/cmd/sandbox
# The acceptance tests mostly wait, so more of them run at once than there are cores. make lint runs vet.
TEST := go test -vet=off -count=1 -parallel=8 -timeout=30m

.PHONY: help demo demo-migration demo-adoption test test-unit test-acceptance test-all test-faults test-real bench sandbox-up sandbox-down install snapshot lint docs check-docs

help: ## List the targets
	@awk -F':.*## ' '/^[a-z-]+:.*## /{printf "%-16s%s\n", $$1, $$2}' $(MAKEFILE_LIST)

demo: ## Run examples/quickstart against real servers, then clean up
	@$(SANDBOX) demo

demo-migration: ## Hand one of three environments over to Git and take it back, against real servers
	@$(SANDBOX) demo-migration

demo-adoption: ## Move resources from the Vault provider to Crossplane, Git and back. Its first build can take ten minutes
	@$(SANDBOX) demo-adoption

test: test-unit test-acceptance ## Run the unit and acceptance tests. RUN=<regexp> picks some

# By default the race detector sleeps for a second at the end of each package. It can also crash when
# two threads fire timers of one synctest bubble (golang/go#78156), so each package gets one thread.
test-unit: ## Run the tests that start no server, with the race detector
	GORACE=atexit_sleep_ms=0 go test -vet=off -race -cpu=1 -run="$$RUN" $$(go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' ./... | grep -v /internal/acceptance)

test-acceptance: ## Run the tests that drive Terraform against real servers
	$(TEST) -run="$$RUN" ./internal/acceptance

# Adoption gets servers of its own, because its managed resources would block the destroy of other tests' planes.
test-all: test ## Also test with real Crossplane, Upjet and Vault, Argo CD 3.2, other CLIs and the release archives
	@$(SANDBOX) fetch-adoption
	$(TEST) -tags=all -run='^TestAllAdoption' ./internal/acceptance
	$(TEST) -tags=all -run='^TestAll' -skip='^TestAllAdoption' ./internal/acceptance
	IDP_ARGOCD=3 $(SANDBOX) fetch
	IDP_ARGOCD=3 $(TEST) ./internal/acceptance

test-faults: ## Run every case of the fault sweeps
	@$(SANDBOX) fetch
	IDP_FAULTS=all $(TEST) -timeout=0 -v -run='^TestFaults' ./internal/acceptance

test-real: ## Test against the Space and the hub that the IDP_REAL_ variables name. It has no default target
	@$(SANDBOX) test-real

bench: ## Measure this provider, hashicorp/kubernetes and the floors. ONLY=peer, objects, fleet or wait picks a part, and fleet-100 a size
	@$(SANDBOX) bench $(ONLY)

sandbox-up: ## Leave the servers running, with kubeconfigs and an environment file in .sandbox. IDP_ADOPTION=1 adds Vault
	@$(SANDBOX) up

sandbox-down: ## Stop them
	@$(SANDBOX) down

install: ## Build the provider into the local mirror, for Terraform and OpenTofu
	@$(SANDBOX) install

snapshot: ## Build the release archives into dist, signed if GPG_FINGERPRINT names a key
	@$(SANDBOX) snapshot

lint: ## Run go vet, golangci-lint and actionlint
	go vet -tags=all ./...
	@$(SANDBOX) lint

docs: ## Generate docs from templates, examples and the schema
	@$(SANDBOX) docs

check-docs: docs ## Fail if the committed docs are stale
	@test -z "$$(git status --porcelain docs)" || { git status --short docs; echo "The docs are stale: commit the result of make docs."; exit 1; }
