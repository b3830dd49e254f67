libweft_la_SOURCES += \
	%D%/call.c \
	%D%/call.h \
	%D%/card.c \
	%D%/card.h \
	%D%/census.c \
	%D%/census.h \
	%D%/communicator.c \
	%D%/communicator.h \
	%D%/config.h \
	%D%/context.c \
	%D%/context.h \
	%D%/discovery.c \
	%D%/discovery.h \
	%D%/epoch.c \
	%D%/epoch.h \
	%D%/exchange.c \
	%D%/exchange.h \
	%D%/history.c \
	%D%/history.h \
	%D%/job.c \
	%D%/job.h \
	%D%/members.c \
	%D%/members.h \
	%D%/path.c \
	%D%/path.h \
	%D%/policy.c \
	%D%/policy.h \
	%D%/proof.c \
	%D%/proof.h \
	%D%/prover.c \
	%D%/prover.h \
	%D%/rings.c \
	%D%/rings.h \
	%D%/runtime.h \
	%D%/sequence.c \
	%D%/sequence.h \
	%D%/store.c \
	%D%/store.h \
	%D%/ucx_ports.c \
	%D%/ucx_ports.h \
	%D%/world.c \
	%D%/world.h

check_PROGRAMS += test/unit/core/epochs
TESTS += test/unit/core/epochs
test_unit_core_epochs_SOURCES = test/unit/core/epochs.c test/unit/core/job.c test/unit/core/job.h
test_unit_core_epochs_LDADD = libweft_simulator.la $(UNIT_LIBS)
test_unit_core_epochs_LDFLAGS = -Wl,--wrap=clock_gettime,--wrap=weft_net_descriptor

check_PROGRAMS += test/unit/core/proof
TESTS += test/unit/core/proof
test_unit_core_proof_SOURCES = test/unit/core/proof.c $(sample_fabrics)

# Whole contexts, over a fake runtime.
fake_runtime = test/unit/core/ports.c test/unit/core/ports.h \
	test/unit/core/ranks.c test/unit/core/ranks.h
fake_ucx_wraps = -Wl,--wrap=weft_fabric_interfaces_scan \
	-Wl,--wrap=weft_net_ucx_load,--wrap=weft_net_ucx_version,--wrap=weft_net_ucx_check_limits \
	-Wl,--wrap=weft_net_ucx_open,--wrap=weft_net_ucx_address
fake_runtime_wraps = $(fake_ucx_wraps) -Wl,--wrap=weft_log,--wrap=weft_shm_file_open

check_PROGRAMS += test/unit/core/communicators test/unit/core/startup test/unit/core/threads
TESTS += test/unit/core/communicators test/unit/core/startup test/unit/core/threads
test_unit_core_communicators_SOURCES = test/unit/core/communicators.c $(fake_runtime)
test_unit_core_communicators_LDFLAGS = $(fake_runtime_wraps)
test_unit_core_startup_SOURCES = test/unit/core/startup.c $(fake_runtime)
test_unit_core_startup_LDFLAGS = $(fake_runtime_wraps)
test_unit_core_threads_SOURCES = test/unit/core/threads.c $(fake_runtime)
test_unit_core_threads_LDFLAGS = $(fake_runtime_wraps)
