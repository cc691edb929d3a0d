# Most specs spend their time waiting, so more of them run at once than there are cores.
PROCS ?= 6
GINKGO_FLAGS ?=
SUITES ?= ./test/...
RACE ?= $(shell command -v "$$(go env CC)" >/dev/null && echo -race)
OLDER ?= 1.30 1.34

# The packages outside test/ whose tests start clusters.
sandbox-packages = hack/sandbox hack/cmd/sandbox hack/cmd/demo

ginkgo = $(fast) go tool ginkgo run --compilers=1 --timeout=1h --ldflags='-s -w'
# $(call suites,LABELS) runs the specs that a filter of labels matches.
suites = $(ginkgo) --procs=$(PROCS) --skip-package=test/node,test/soak --label-filter='$(1)' $(GINKGO_FLAGS)

.PHONY: test test-full test-unit test-e2e test-slow test-sandbox test-race test-older test-node test-programs test-tools

test: verify lint test-unit test-e2e ## Run the checks and tests that every change needs. They need only Go.

test-full: test test-slow test-sandbox test-race test-older test-node ## Run every check and every test. See test-programs.

test-unit: ## Run the unit tests, under the race detector if there is a C compiler for it.
	$(if $(RACE),,@echo "No C compiler: the race detector is off.")
	$(if $(RACE),CGO_ENABLED=1 )$(fast) go test $(RACE) -ldflags='-s -w' -timeout 40m $$(go list ./... | grep -v -e /kiln/test/ $(sandbox-packages:%=-e '/%$$'))

test-tools:
	@go run ./hack/cmd/tool etcd kube-apiserver kubectl kruise helm flux prometheus >/dev/null

test-e2e: test-tools ## Run the suites under test/ on the sandbox. Narrow with SUITES=./test/e2e GINKGO_FLAGS=--focus=TEXT.
	$(call suites,!slow) $(SUITES)

test-slow: test-tools ## Run the specs that are labelled slow, the upgrade from the released Kiln among them.
	$(call suites,slow) $(SUITES)

test-sandbox: test-tools ## Run the tests of the sandbox itself, the demo and a short soak.
	go test -ldflags='-s -w' -count=1 -timeout 20m $(sandbox-packages:%=./%) ./test/soak

test-race: test-tools ## Run the main specs with the operator under the race detector. It needs a C compiler.
	KILN_RACE=true $(call suites,main && !slow) ./test/e2e

test-older: $(addprefix test-older-,$(OLDER)) ## Run the chart, the rules, the samples and the main specs on real older control planes.

test-older-%: test-tools
	KILN_CONTROL_PLANE=$$(go run ./hack/cmd/programs control-plane $*) && export KILN_CONTROL_PLANE && \
		$(call suites,older || (main && !slow)) ./test/admission ./test/install ./test/e2e

test-node: ## Release real containers on a real node in QEMU. Run nothing else meanwhile.
	$(ginkgo) -v $(GINKGO_FLAGS) ./test/node

test-programs: ## Install what test-slow, test-older and test-node need, with apt-get and micromamba.
	@go run ./hack/cmd/programs install
