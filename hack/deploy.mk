# The targets that kubebuilder projects have. They act on the current context of your kubeconfig.
IMG ?= kiln-manager:devel
CONTAINER_TOOL ?= docker
HELM_FLAGS ?=
ARGS ?=

.PHONY: install uninstall run deploy undeploy docker-build

install: ## Install the CRDs, roles and admission rules in your cluster, for make run.
	@go run ./hack/cmd/deploy install

uninstall: ## Remove them, with every release and policy. Refuses while a workload is held.
	@go run ./hack/cmd/deploy uninstall

run: ## Run the operator on this machine, against your cluster. Takes ARGS.
	@go run ./hack/cmd/deploy can-run
	go run ./cmd/kiln-manager $(ARGS)

docker-build: ## Build the image IMG from the Dockerfile.
	$(CONTAINER_TOOL) build --build-arg VERSION='$(VERSION)' --tag '$(IMG)' .

deploy: ## Install or upgrade the chart in your cluster, with the image IMG. Takes HELM_FLAGS.
	@go run ./hack/cmd/deploy deploy '$(IMG)' $(HELM_FLAGS)

undeploy: ## Uninstall the chart. The CRDs stay.
	@go run ./hack/cmd/deploy undeploy
