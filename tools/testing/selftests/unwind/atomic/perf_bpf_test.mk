# SPDX-License-Identifier: GPL-2.0
perf_bpf_test.helpers := session stack_prog
