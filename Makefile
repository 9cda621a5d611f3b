GOLANGCI_VERSION := v2.15.0
CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/roost-tools
GOLANGCI ?= $(CACHE)/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint

# How long `make fuzz` runs each target: a duration, or a count such as 1000x.
FUZZTIME ?= 30s

# One setting for every target but race, so that they share compiled packages.
export CGO_ENABLED := 0

UNIT = $(shell go list ./... | grep -v '/roost/test/')

.PHONY: build run lint test race fuzz test-clients test-ui test-rules chaos chaos-mutants bench up down test-compose test-deploy dist clean

build:
	go build -buildvcs=auto -o bin/roost ./cmd/roost

run: build
	bin/roost dev --nodes 3

lint: $(GOLANGCI)
	go vet ./...
	$(GOLANGCI) run ./...

$(GOLANGCI):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)

# The black-box packages run one at a time, because each starts clusters of its own.
test: build
	go test $(UNIT)
	ROOST=$(CURDIR)/bin/roost go test -count=1 -p 1 ./test/...
	$(MAKE) fuzz FUZZTIME=2000x

# The race detector needs a C compiler.
race: export CGO_ENABLED := 1
race:
	go test -race $(UNIT)
	go build -race -o bin/roost-race ./cmd/roost
	ROOST=$(CURDIR)/bin/roost-race go test -race -count=1 -run '^TestKillEachNodeUnderLoad$$' ./test/broker

fuzz:
	@grep -rEo --include='*_test.go' '^func Fuzz[A-Za-z0-9_]*' . | sed 's/:func / /' | while read -r file target; do \
		echo "$$target in $$(dirname $$file)"; \
		go test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) "$$(dirname $$file)" || exit 1; \
	done

test-clients: build
	test/clients/install
	ROOST=$(CURDIR)/bin/roost go test -count=1 -p 1 -tags clients ./test/clients ./test/examples

# promtool comes with Prometheus.
PROMTOOL ?= promtool
test-rules:
	$(PROMTOOL) test rules deploy/monitoring/rules_test.yml

# Needs chromium on PATH. Screenshots go to bin/screenshots.
test-ui: build
	ROOST=$(CURDIR)/bin/roost go test -count=1 -tags ui ./test/ui -screenshots $(CURDIR)/bin/screenshots

# Each run picks a new seed. ARGS='-seed 7 -faults 25' repeats one round.
chaos: build
	ROOST=$(CURDIR)/bin/roost go test -count=1 -v -timeout 1h ./test/chaos -run 'Long|PowerCuts' -seed 0 -faults 500 -cuts 25 $(ARGS)

chaos-mutants:
	go test -count=1 -v ./test/chaos -run Catches -mutants

bench: build
	ROOST=$(CURDIR)/bin/roost go run ./test/bench $(ARGS)

up:
	@deploy/compose/up

down:
	docker compose -p $(or $(COMPOSE_PROJECT_NAME),roost) down

# These two need root, and run in a network namespace that reaches nothing else.
test-compose: build
	go test -count=1 -timeout 30m -tags deploy -exec $(CURDIR)/test/peers/with-docker -run '^TestCompose' ./test/deploy

test-deploy: build
	test/deploy/install
	ROOST=$(CURDIR)/bin/roost go test -count=1 -timeout 30m -tags deploy -exec 'unshare --net' -skip '^TestCompose' ./test/deploy

dist:
	deploy/packaging/dist

clean:
	rm -rf bin dist
