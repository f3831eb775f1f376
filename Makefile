# Debian puts HAProxy in /usr/sbin, which only root has on its PATH.
export PATH := $(CURDIR)/.tools/bin:$(PATH):/usr/sbin
# The linter's cache holds file paths. Shared with another checkout, it reports findings that this one has excused.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.cache/golangci-lint

VERSION   ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
FUZZTIME  ?= 10s
PACKAGES  ?= ./...
BENCH     ?= .
RUN       ?= .
GUEST     ?= .cache/guest

GO_BUILD = CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X github.com/ekiden-mesos/ekiden/internal/command.version=$(VERSION)'

.PHONY: build test test-containers bench soak lint tools mutate fuzz dist clean

# A static binary for this machine, as bin/ekiden.
build:
	$(GO_BUILD) -o bin/ekiden ./cmd/ekiden

# Everything CI runs, and at the end what was skipped. Set MESOS_BIN to include the tests against real Mesos.
# The lint step has run go vet, so go test need not run it again.
test: lint
	go run ./internal/test/summary -race -vet=off -timeout 20m $(PACKAGES)

# Real containers, in an emulated guest that is made from MESOS_BIN and kept in GUEST. RUN picks tests.
test-containers:
	scripts/guest/test.sh '$(GUEST)' '$(RUN)'

lint: tools
	go vet $(PACKAGES)
	golangci-lint run $(PACKAGES)
	scripts/lint-ui.sh

# Installs whichever of the linter and the programs that tests drive are missing.
tools:
	scripts/install-tools.sh

# Takes each guard out of the product in turn, and expects the simulator to notice.
mutate:
	EKIDEN_MUTATE=1 go test -timeout 60m -v -run RemovingAGuard ./internal/test/sim

# The figures of docs/contributors/performance.md, in about 15 minutes on Linux. BENCH=Million picks one. Set MESOS_BIN to include real Mesos.
bench: tools
	go test -p 1 -run '^$$' -bench 'Placement|Eviction|DueTime|Sink$$' -benchtime 3x ./scheduler ./mesosclient
	go test -run '^$$' -bench Takeover -benchtime 3x ./internal/test/e2e/ha
	go test -run '^$$' -bench '$(BENCH)' -skip Soak -benchtime 1x -timeout 1h ./bench

# Twenty minutes of churn and failovers.
soak: tools
	go test -run '^$$' -bench Soak -benchtime 1x -timeout 1h -v ./bench

# Rewrites the manual's tables of flags, commands and labels from the code.
.PHONY: docs
docs:
	go test ./internal/command ./scheduler/spec -run TheManualHas -manual.update

# Runs every fuzz target for FUZZTIME each.
fuzz:
	scripts/fuzz.sh $(FUZZTIME) $(PACKAGES)

# One archive per platform, and their checksums, in dist/.
dist:
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*}; arch=$${platform#*/}; name=ekiden-$(VERSION)-$$os-$$arch; \
		GOOS=$$os GOARCH=$$arch $(GO_BUILD) -o dist/$$name/ekiden ./cmd/ekiden; \
		cp -R $(wildcard README.md LICENSE* CHANGELOG.md CONTRIBUTING.md docs deploy examples) dist/$$name; \
		tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && sha256sum *.tar.gz > SHA256SUMS

clean:
	rm -rf bin dist
