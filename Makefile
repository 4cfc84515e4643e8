GO ?= go

# Tools are pinned here, outside go.mod, and built once into a folder that outlives the checkout.
TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/weir-tools
LINT_VERSION := v2.15.0
GOTESTSUM_VERSION := v1.13.0
OASDIFF_VERSION := v1.39.0
# The first release of each line that e2e/outside_versions_test.go and docs/nats.md name.
OLD_NATS_VERSIONS := v2.11.0 v2.12.0
# internal/testkit/s3kit looks for this version's folder.
SEAWEEDFS_VERSION := 4.18
# The oldest Python that its SDK supports, with the SDK's dependencies and tools. Change the folder's number with the list.
PYTHON_PACKAGES := python=3.10 httpx pyyaml zstandard pytest mypy=1.20 ruff=0.16 types-pyyaml python-build hatchling pip
PYTHON_DIR = $(abspath $(TOOLS))/python-1
LINT = $(TOOLS)/golangci-lint-$(LINT_VERSION)/golangci-lint
GOTESTSUM = $(TOOLS)/gotestsum-$(GOTESTSUM_VERSION)/gotestsum
OASDIFF_DIR = $(TOOLS)/oasdiff-$(OASDIFF_VERSION)

# The release whose programs must keep working.
RELEASED_COMMIT := a6851ab76669d7c86634141a24f8bad036eacd7a
RELEASED = $(abspath $(TOOLS))/weir-$(RELEASED_COMMIT)

PACKAGES ?= ./...

# Without the test, sources unpacked inside another repository would take its version.
VERSION ?= $(shell test -e .git && git describe --tags --always --dirty 2>/dev/null)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
BUILD = env CGO_ENABLED=0 $(GO) build -trimpath -ldflags '-X github.com/weir/weir/internal/cli.release=$(VERSION)'

.PHONY: build dist run cluster test old-nats seaweedfs sdk-tools released promises lint lint-console lint-sdks bench chaos fuzz

# Build bin/weir.
build:
	$(BUILD) -o bin/weir ./cmd/weir

# Put an archive for each platform, the SDKs' packages and their checksums in dist: make dist VERSION=v1.0.0 PLATFORMS=linux/arm64
# It names a package that it leaves out for lack of make sdk-tools.
dist:
	@GO='$(GO)' PYTHON='$(PYTHON_DIR)/bin/python' scripts/dist.sh '$(VERSION)' '$(PLATFORMS)' $(BUILD)

# Serve with a demo tenant. ARGS adds flags: make run ARGS='--data /tmp/weir'
run: build
	@exec bin/weir serve --demo $(ARGS)

# Run three nodes and a Redis on loopback until Ctrl-C: make cluster DATA=/tmp/weir PORT=8480
cluster: build
	@exec scripts/cluster.sh bin/weir $(ARGS)

# Run the tests, then list those that were skipped, and why. RACE=1 adds the race detector, which needs a C compiler.
# Results are never cached, because Go cannot see what a test that builds the binary depends on.
test:
	@test -x "$(GOTESTSUM)" || GOBIN="$$(dirname "$(GOTESTSUM)")" $(GO) install gotest.tools/gotestsum@$(GOTESTSUM_VERSION)
	WEIR_TEST_TOOLS="$(TOOLS)" WEIR_TEST_RELEASED="$(RELEASED)" WEIR_TEST_OASDIFF="$(OASDIFF_DIR)" WEIR_TEST_PYTHON="$(PYTHON_DIR)/bin/python" \
		"$(GOTESTSUM)" --format-hide-empty-pkg -- -count=1 $(if $(filter 1,$(RACE)),-race -timeout 40m) $(ARGS) $(PACKAGES)

# Build the old NATS servers that Weir supports. Until then, make test skips the tests that run on them.
old-nats:
	@for version in $(OLD_NATS_VERSIONS); do \
		folder="$(TOOLS)/nats-server-$$version"; \
		test -x "$$folder/nats-server" || GOBIN="$$folder" $(GO) install github.com/nats-io/nats-server/v2@$$version || exit 1; \
	done

# Install SeaweedFS, a real S3 server. Until then, make test skips the tests that run on it, unless weed is on the PATH.
seaweedfs:
	@folder="$(TOOLS)/seaweedfs-$(SEAWEEDFS_VERSION)"; \
	if test -x "$$folder/bin/weed" || command -v weed >/dev/null; then exit 0; fi; \
	command -v micromamba >/dev/null || { \
		echo "Install micromamba, or put the weed program of SeaweedFS $(SEAWEEDFS_VERSION) on the PATH" >&2; exit 1; }; \
	micromamba create --yes --quiet --prefix "$$folder" --override-channels --channel conda-forge seaweedfs=$(SEAWEEDFS_VERSION)

# Install what the Python and TypeScript SDKs are built, linted and tested with. Until then, make test skips their tests.
sdk-tools: sdk/typescript/node_modules/.package-lock.json
	@test -x "$(PYTHON_DIR)/bin/python" || \
		micromamba create --yes --quiet --prefix "$(PYTHON_DIR)" --override-channels --channel conda-forge $(PYTHON_PACKAGES)

sdk/typescript/node_modules/.package-lock.json: sdk/typescript/package-lock.json
	cd sdk/typescript && npm ci

# Build the released weir, and a program on the released SDK. Until then, make test skips the tests that run them.
# It needs a clone that has the released commit.
released:
	@test -x "$(RELEASED)/weir" || { \
		mkdir -p "$(RELEASED)/src" && \
		git archive -o "$(RELEASED)/src.tar" $(RELEASED_COMMIT) && \
		tar -xf "$(RELEASED)/src.tar" -C "$(RELEASED)/src" && \
		$(GO) build -C "$(RELEASED)/src" -buildvcs=false -o ../weir ./cmd/weir; }
	@$(GO) build -C "$(RELEASED)/src" -buildvcs=false -o ../numbers "$(CURDIR)/scripts/promises/testdata/numbers/main.go"

# Fail if an exported Go name, a route, a flag or a setting of the release is broken. scripts/promises/main.go has the rules.
promises: build released
	@test -x "$(OASDIFF_DIR)/oasdiff" || GOBIN="$(OASDIFF_DIR)" $(GO) install github.com/oasdiff/oasdiff@$(OASDIFF_VERSION)
	@$(GO) run ./scripts/promises -oasdiff "$(OASDIFF_DIR)/oasdiff" -binary "$(CURDIR)/bin/weir" \
		-released-tree "$(RELEASED)/src" -released-binary "$(RELEASED)/weir"

lint: lint-console lint-sdks
	@test -x "$(LINT)" || GOBIN="$$(dirname "$(LINT)")" $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	"$(LINT)" run $(PACKAGES)
	$(GO) vet $(PACKAGES)

lint-sdks: sdk-tools
	"$(PYTHON_DIR)/bin/ruff" check .
	cd sdk/python && "$(PYTHON_DIR)/bin/mypy"
	cd sdk/typescript && npm run --silent lint

# Type-check and lint the console's JavaScript.
lint-console: gateway/console/node_modules/.package-lock.json
	cd gateway/console && npm run --silent lint

gateway/console/node_modules/.package-lock.json: gateway/console/package-lock.json
	@command -v npm >/dev/null || { echo "make lint needs Node.js 18.18 or later, with npm" >&2; exit 1; }
	cd gateway/console && npm ci

bench:
	WEIR_TEST_PYTHON="$(PYTHON_DIR)/bin/python" $(GO) run ./bench $(ARGS)

# Break a cluster under load and check what its clients saw: make chaos DURATION=15m SEED=7
# It needs redis-server. The round that is under way when the time is up is finished. A seed that is a multiple of 4 has no bucket.
DURATION ?= 2m
SEED ?= $(shell date +%s)
chaos:
	@command -v redis-server >/dev/null || { echo "make chaos needs redis-server on the PATH" >&2; exit 1; }
	$(GO) test ./e2e -v -count=1 -timeout 0 $(if $(filter 1,$(RACE)),-race) -run '^TestChaos$$' -chaos.duration $(DURATION) -chaos.seed $(SEED)

# Run each fuzz target in turn. An input that fails is saved under testdata, where it becomes a test: make fuzz EACH=1m
# Shrinking each new input is cut short, or it takes most of the time.
EACH ?= 15s
fuzz:
	@packages=$$($(GO) list $(PACKAGES)) || exit 1; ran=; failed=; for package in $$packages; do \
		for target in $$(cat "$$($(GO) list -f '{{.Dir}}' $$package)"/*.go | sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\)(.*/\1/p'); do \
			echo "$$target"; ran=1; \
			$(GO) test $$package -run '^$$' -fuzz "^$$target\$$" -fuzztime $(EACH) -fuzzminimizetime 50x || failed="$$failed $$target"; \
		done; \
	done; \
	test -n "$$ran" || { echo "There is no fuzz target in $(PACKAGES)" >&2; exit 1; }; \
	test -z "$$failed" || { echo "These failed:$$failed" >&2; exit 1; }
