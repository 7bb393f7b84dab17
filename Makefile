# SPDX-License-Identifier: GPL-2.0
#
# Make decides what is out of date; the scripts in harness/ do the work.

ifneq ($(filter-out 6.12 mainline,$(BASE)),)
$(error BASE must be 6.12 or mainline)
endif
BUILD ?= build$(if $(filter mainline,$(BASE)),/mainline)
export BUILD BASE
# No test may depend on a debuginfod server, or tell one what it runs.
unexport DEBUGINFOD_URLS

# The Linux source of the last build stays in use until LINUX names another.
DEBIAN_6.12 := /usr/src/linux-source-6.12.tar.xz
DEBIAN_mainline := $(abspath $(BUILD))/debian/linux-source.tar.xz
LINUX ?= $(or $(file <$(BUILD)/stamp/source-path),$(DEBIAN_$(or $(BASE),6.12)))

# ARCH counts only on the command line.  In the environment it is meant for the kernel's build,
# which has other names for the architectures.
ifneq ($(origin ARCH),command line)
ARCH := x86_64
endif
ifeq ($(filter x86_64 arm64 s390x,$(ARCH)),)
$(error ARCH must be x86_64, arm64 or s390x)
endif

STAMP := $(BUILD)/stamp
files = $(shell find $(wildcard $1) /dev/null -type f)
PATCHES := $(wildcard patches/linux/*/*.patch bases/*/patches/*/*.patch)
OVERLAY_DIRS := $(shell find Documentation arch bases include kernel patches samples tools -type d)
# ours FOLDER...: the series' own files there, shared or not
ours = $(call files,$1 $(addprefix bases/*/files/,$1))

MAKEFLAGS += --no-builtin-rules --no-print-directory
.NOTPARALLEL:
.SECONDARY:
.SILENT:
.PHONY: all help tree perf selftests demo test test-all test-extra test-mainline lint bench series \
	series-build docs stress kcsan fuzz coverage deb test-deb test-readme clean FORCE

all: kernel-$(ARCH) perf  ## build the kernel and perf

help:  ## list the targets
	sed -n 's/^\([a-z-]*\):.*## \(.*\)/  make \1\t\2/p' Makefile | expand -t 22
	echo
	echo '  BASE=mainline            build on mainline Linux, in build/mainline, not on 6.12'
	echo '  LINUX=<tarball or tree>  build on another source of either'
	echo '  ARCH=<arm64 or s390x>    build for that architecture, not for x86-64'
	echo '  CMD=<shell command>      with demo: profile that command'
	echo '  T=<pattern>              with test, bench, fuzz or series-build: only those whose names match'
	echo '  FULL=1                   with test-all or test-extra: skip no check'
	echo '  TEST_RECORD=<directory>  in the environment: note passes there, not in build/passed'
	echo '  MINUTES=<n>, SEED=<n>    with stress or kcsan; the first also with fuzz or test-deb'
	echo '  CONFIG=<file>            with deb: your own kernel configuration'
	echo '  BUILD=<directory>        in the environment: build there, not in build/'

# The guest's shell expands CMD, so make must not.
unexport CMD
demo: export DEMO_COMMAND := $(value CMD)
demo: all $(STAMP)/built-perf-x86_64 deps-vm deps-demo  ## profile programs that have no frame pointers
	harness/suites/demo/run $(ARCH) "$$DEMO_COMMAND"

TEST_NEEDS := all selftests deps-vm deps-demo deps-test
run-tests = harness/test --record $(if $T,--only '$T') $(if $(MINUTES),--minutes $(MINUTES)) \
	$(if $(SLOWDOWN),--slowdown $(SLOWDOWN)) $1
RESUME := $(if $(filter-out 0,$(FULL)),,--resume)

test: $(TEST_NEEDS)  ## run the x86-64 tests
	$(call run-tests,main)

test-all: $(TEST_NEEDS)  ## run every check, but skip those that have passed on the same inputs
	$(call run-tests,all $(RESUME))

test-extra: $(TEST_NEEDS)  ## only what test-all adds; MINUTES=<n> sets a time limit
	$(call run-tests,extra $(RESUME))

test-mainline: all deps-vm  ## exchange recordings between both bases and an unmodified mainline
	harness/test all --only '^mainline-recordings$$'

stress: $(TEST_NEEDS)  ## stress the debug kernel on four CPUs for 30 minutes
	SEED='$(SEED)' harness/suites/stress/check $(or $(MINUTES),30)

kcsan: $(TEST_NEEDS) deps-btf  ## stress a kernel with KCSAN for 10 minutes
	SEED='$(SEED)' harness/suites/stress/check-kcsan $(MINUTES)

fuzz: perf  ## run each fuzzer for 15 minutes
	harness/fuzz/run '$T' -max_total_time=$$((60 * $(or $(MINUTES),15)))

coverage: $(TEST_NEEDS) deps-btf  ## count the lines of our kernel code that the tests run
	harness/suites/coverage/check

deb: tree deps-deb deps-btf  ## build Debian packages of the kernel and perf in build/deb
	harness/build/deb '$(CONFIG)'

test-deb: deb deps-vm deps-image deps-pprof  ## install the packages in a Debian 12 disk image, and profile a service
	harness/suites/deb/check $(or $(MINUTES),30)

test-readme:  ## run the README's commands in a clone, in a minimal Debian 12
	harness/suites/readme/check

lint: all deps-lint deps-arm64 deps-s390x series  ## run checkpatch, W=1, sparse, shellcheck and mypy
	harness/lint

docs: tree deps-docs  ## build the manual and perf's man pages into build/docs
	harness/build/docs

bench: all selftests deps-vm deps-bench deps-bpf  ## measure costs beside those of fp, dwarf and other unwinders
	harness/bench/run '$T'

series: tree  ## export the patch series to build/series
	harness/series export

series-build: series  ## build each patch on top of those before it
	harness/series-build '$T'

clean:  ## remove everything that was built
	rm -rf $(BUILD)

deps-%: FORCE
	harness/deps $*

$(DEBIAN_mainline):
	harness/build/fetch-mainline $@

$(STAMP)/source: deps-build $(if $(filter $(DEBIAN_6.12),$(LINUX)),deps-source) \
		 $(filter $(DEBIAN_mainline),$(LINUX))
	harness/build/unpack '$(LINUX)'

tree: $(STAMP)/tree
$(STAMP)/tree: $(STAMP)/source $(PATCHES) $(OVERLAY_DIRS) harness/series
	touch $@.new
	harness/series lay
	mv $@.new $@

# harness/series touches each of these stamps when it changes a source file of that part.
$(STAMP)/kernel-source $(STAMP)/perf-source $(STAMP)/selftests-source: $(STAMP)/tree ;

# A stamp has the time when its build began, so an edit made meanwhile counts.
build = touch $@.$$$$ && $1 && mv $@.$$$$ $@

kernel-%: $(STAMP)/built-kernel-% ;
$(STAMP)/built-kernel-%: $(STAMP)/kernel-source harness/build/kernel \
			 $(call ours,arch include kernel) $(call files,harness/config bases/*/config)
	$(call build,harness/build/kernel $*)

$(patsubst %,$(STAMP)/built-kernel-%-debug,x86_64 arm64 s390x): | deps-btf

# A build for another architecture first needs its cross compiler and its root file system.
FOREIGN := arm64 s390x
$(FOREIGN:%=$(STAMP)/built-kernel-%): $(STAMP)/built-kernel-%: | deps-%
$(FOREIGN:%=$(STAMP)/built-kernel-%-debug): $(STAMP)/built-kernel-%-debug: | deps-%
$(FOREIGN:%=$(STAMP)/built-kernel-%-smoke): $(STAMP)/built-kernel-%-smoke: | deps-%
$(FOREIGN:%=$(STAMP)/built-perf-%): $(STAMP)/built-perf-%: $(STAMP)/built-root-%
$(FOREIGN:%=$(STAMP)/built-selftests-%): $(STAMP)/built-selftests-%: $(STAMP)/built-root-%
root-%: $(STAMP)/built-root-% ;
$(STAMP)/built-root-%: harness/build/root | deps-% $(STAMP)/source
	$(call build,harness/build/root $*)

perf: $(STAMP)/built-perf-$(ARCH)
$(STAMP)/built-perf-%: $(STAMP)/perf-source harness/build/perf kernel/unwind/tables/sframe.c \
		       $(call ours,tools/perf)
	$(call build,harness/build/perf $*)

selftests: $(STAMP)/built-selftests-$(ARCH)
$(STAMP)/built-selftests-%: $(STAMP)/selftests-source $(STAMP)/kernel-source \
			    harness/build/selftests \
			    $(call ours,samples tools/testing include kernel/unwind/tables/sframe*)
	$(call build,harness/build/selftests $*)
