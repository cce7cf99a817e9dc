export CHECKPOINT_DISABLE = 1

.PHONY: build demo demo-layers picture test test-real differential lint fuzz bench dist

build:
	go build -o bin/tfstage ./cmd/tfstage

demo: build
	TFSTAGE_TEST_BINARY="$(CURDIR)/bin/tfstage" go run ./test/demo

demo-layers: build
	TFSTAGE_TEST_BINARY="$(CURDIR)/bin/tfstage" go run ./test/demo -example=layers

picture:
	go run ./test/demo -svg=docs/demo.svg

# The end-to-end tests build tfstage themselves, so Go's test cache cannot tell when they are stale.
test:
	go test -count=1 -parallel=4 -timeout=20m ./...

test-real:
	go test -count=1 -timeout=20m -tags=real -v ./test/real

SEEDS ?= 200
differential:
	TFSTAGE_TEST_SEEDS=$(SEEDS) go test -count=1 -parallel=4 -timeout=3h -run=TestSameAsTerraform ./test/e2e

lint:
	go vet -tags=real ./...
	GOOS=windows go vet ./cmd/... ./internal/...
	golangci-lint run

FUZZTIME ?= 30s
fuzz:
	go test ./internal/addr -run='^$$' -fuzz=FuzzParse -fuzztime=$(FUZZTIME)
	go test ./internal/tfargs -run='^$$' -fuzz=FuzzParse -fuzztime=$(FUZZTIME)
	go test ./internal/planfile -run='^$$' -fuzz=FuzzDecode -fuzztime=$(FUZZTIME)
	go test ./internal/settings -run='^$$' -fuzz=FuzzParse -fuzztime=$(FUZZTIME)

bench:
	go run ./test/bench

dist:
	goreleaser release --snapshot --clean
