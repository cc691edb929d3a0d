SEED ?= 1
RELEASES ?= 500
LANES ?= 8
PODS ?= 7
STORY ?= 0
WEBHOOK ?= false
LIMIT ?= 1h
TRANSCRIPTS ?= $(CURDIR)/bin/soak

.PHONY: soak

soak: ## Run random releases under faults, and check the promises. Takes SEED, RELEASES, LANES, PODS, WEBHOOK, STORY and LIMIT.
	go test -ldflags='-s -w' -count=1 -timeout=0 -v -run '^TestSoak$$' ./test/soak -soak.seed=$(SEED) -soak.releases=$(RELEASES) \
		-soak.lanes=$(LANES) -soak.pods=$(PODS) -soak.webhook=$(WEBHOOK) -soak.story=$(STORY) -soak.limit=$(LIMIT) -soak.transcripts='$(TRANSCRIPTS)'
