# Builds and installs libparley. `install` does not run cargo, so it also works under sudo.

PREFIX ?= /usr/local
CARGO ?= cargo
CARGO_TARGET_DIR ?= ../../target

BUILT = $(CARGO_TARGET_DIR)/release
ROOT = $(DESTDIR)$(PREFIX)
VERSION = $(shell sed -n 's/^version = "\(.*\)"/\1/p' ../Cargo.toml)

ifeq ($(shell uname),Darwin)
SHARED = libparley.dylib
VERSIONED = libparley.0.dylib
else
SHARED = libparley.so
VERSIONED = libparley.so.0
endif

.PHONY: all install header

all:
	@command -v "$(CARGO)" >/dev/null || { echo "libparley needs Rust 1.89 or later: see https://rustup.rs" >&2; exit 1; }
	"$(CARGO)" build --release --target-dir "$(CARGO_TARGET_DIR)"

install:
	@test -f "$(BUILT)/libparley.a" || { echo "Run make first." >&2; exit 1; }
	install -d "$(ROOT)/include" "$(ROOT)/lib/pkgconfig"
	install -m 644 ../../include/parley.h "$(ROOT)/include"
	install -m 644 "$(BUILT)/libparley.a" "$(ROOT)/lib"
	install -m 755 "$(BUILT)/$(SHARED)" "$(ROOT)/lib/$(VERSIONED)"
	ln -sf $(VERSIONED) "$(ROOT)/lib/$(SHARED)"
	sed -e 's|@PREFIX@|$(PREFIX)|' -e 's|@VERSION@|$(VERSION)|' parley.pc.in > "$(ROOT)/lib/pkgconfig/parley.pc"

header:
	"$(CARGO)" run --package generate-header --target-dir "$(CARGO_TARGET_DIR)" > "$(CARGO_TARGET_DIR)/parley.h"
	mv "$(CARGO_TARGET_DIR)/parley.h" ../../include/parley.h
