libweft_la_SOURCES += \
	%D%/deferred.c \
	%D%/deferred.h \
	%D%/engine.c \
	%D%/engine.h \
	%D%/failure.c \
	%D%/failure.h \
	%D%/float_mode.h \
	%D%/flow.h \
	%D%/halves.c \
	%D%/halves.h \
	%D%/inline.c \
	%D%/inspect.c \
	%D%/inspect.h \
	%D%/kernel_template.h \
	%D%/lockstep.c \
	%D%/location_template.h \
	%D%/memory.c \
	%D%/memory.h \
	%D%/mismatch.c \
	%D%/mismatch.h \
	%D%/multicast.c \
	%D%/peer.c \
	%D%/peer.h \
	%D%/perform.h \
	%D%/protocol.h \
	%D%/queue.c \
	%D%/queue.h \
	%D%/receive.c \
	%D%/reducer.c \
	%D%/reducer.h \
	%D%/rget.c \
	%D%/send.c \
	%D%/settings.c \
	%D%/settings.h \
	%D%/state.h \
	%D%/task.c \
	%D%/task.h \
	%D%/threads.c \
	%D%/threads.h \
	%D%/transport.h \
	%D%/transport_net.c \
	%D%/transport_shm.c \
	%D%/typemap.c \
	%D%/typemap.h \
	%D%/unexpected.c \
	%D%/unexpected.h

engine_tests = test/unit/engine/reducer test/unit/engine/runs test/unit/engine/lockstep \
	test/unit/engine/memory test/unit/engine/threads test/unit/engine/transport \
	test/unit/engine/outbox
engine_world = test/unit/engine/world.c test/unit/engine/world.h
check_PROGRAMS += $(engine_tests)
TESTS += $(engine_tests)
test_unit_engine_runs_SOURCES = test/unit/engine/runs.c $(engine_world)
test_unit_engine_lockstep_SOURCES = test/unit/engine/lockstep.c $(engine_world)
test_unit_engine_memory_SOURCES = test/unit/engine/memory.c $(engine_world)
test_unit_engine_transport_SOURCES = test/unit/engine/transport.c $(engine_world)
test_unit_engine_threads_SOURCES = test/unit/engine/threads.c $(engine_world)

test_unit_engine_outbox_SOURCES = test/unit/engine/outbox.c $(engine_world)
test_unit_engine_outbox_LDFLAGS = -Wl,--wrap=clock_gettime
check_PROGRAMS += test/unit/engine/notices test/unit/engine/typemap
TESTS += test/unit/engine/notices test/unit/engine/typemap
