# One set of flags for every build, so that all of them share Go's cache. hack/toolchain has the same.
export CGO_ENABLED := 0
export GOFLAGS := $(sort $(GOFLAGS) -trimpath -gcflags=all=-dwarf=false)

# $(call tool,NAME) is the command of a pinned tool, which is built on first use.
tool = "$$(go run ./hack/cmd/tool $(1))"
# The compiler, the linters and the suites are a fifth faster for the memory that this costs.
fast = GOGC=400

.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: help manifests generate verify lint build sandbox sandbox-stop demo

help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-14s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

manifests: ## Write the CRDs, the manager's role and the chart's copies of them.
	$(call tool,controller-gen) crd:allowDangerousTypes=true paths=./api/... output:crd:dir=config/crd/bases
	$(call tool,controller-gen) rbac:roleName=kiln-manager paths=./internal/... output:rbac:dir=config/rbac
	$(fast) go generate ./...

generate: ## Write the generated code, the API reference and the manifests.
	$(call tool,controller-gen) object paths=./api/...
	$(call tool,crd-ref-docs) --source-path=api/v1alpha1 --config=hack/reference/crd-ref-docs.yaml --templates-dir=hack/reference/templates \
		--renderer=markdown --max-depth=20 --log-level=WARN --output-path=docs/reference/api.md
	@$(MAKE) --no-print-directory manifests

verify: ## Fail if a generated file is stale, and bring it up to date.
	go run ./hack/cmd/unchanged $(MAKE) --no-print-directory generate

lint: ## Run go vet and golangci-lint, on tests too.
	$(fast) go vet ./...
	$(fast) $(call tool,golangci-lint) run ./...
	$(call tool,golangci-lint) fmt --diff hack/tools/flux hack/tools/kruise hack/tools/kubernetes

build: ## Build the commands into bin/.
	go build -o bin/ ./cmd/...

sandbox: ## Start a cluster with Kiln running, and leave it.
	@$(fast) go run ./hack/cmd/sandbox start

sandbox-stop: ## End that cluster.
	@go run ./hack/cmd/sandbox stop

demo: ## Release a new image to three kinds of workload on a sandbox. With DASHBOARD=true, show running releases in a browser.
	@$(fast) go run ./hack/cmd/demo --dashboard=$(or $(DASHBOARD),false)

-include hack/*.mk
