libweft_la_SOURCES += \
	%D%/counters.c \
	%D%/counters.h \
	%D%/datagram.c \
	%D%/datagram.h \
	%D%/fault/carrier.c \
	%D%/fault/detector.h \
	%D%/fault/diagnose.c \
	%D%/fault/links.c \
	%D%/fault/links.h \
	%D%/fault/liveness.c \
	%D%/fault/proof.c \
	%D%/fault/reinject.c \
	%D%/fault/reinject.h \
	%D%/fault/report.c \
	%D%/fault/report.h \
	%D%/fault/silence.c \
	%D%/frame.c \
	%D%/frame.h \
	%D%/internal.h \
	%D%/monitor.c \
	%D%/net.c \
	%D%/net.h \
	%D%/offer.c \
	%D%/pace.c \
	%D%/pace.h \
	%D%/packet.c \
	%D%/packet.h \
	%D%/path.c \
	%D%/path.h \
	%D%/pool.c \
	%D%/pool.h \
	%D%/port.h \
	%D%/rate/judge.c \
	%D%/rate/judge.h \
	%D%/rate/sample.c \
	%D%/rate/sample.h \
	%D%/rate/survey.c \
	%D%/rate/survey.h \
	%D%/rate/trial_route.c \
	%D%/rdma.h \
	%D%/read.c \
	%D%/relay.c \
	%D%/rx.c \
	%D%/stream.c \
	%D%/stream.h \
	%D%/thread.c \
	%D%/thread.h \
	%D%/timer.c \
	%D%/timer.h \
	%D%/ucx/limits.c \
	%D%/ucx/ucx.h \
	%D%/udp.c \
	%D%/udp.h

if HAVE_UCX
libweft_la_SOURCES += \
	%D%/ucx/library.c \
	%D%/ucx/library.h \
	%D%/ucx/open.c \
	%D%/ucx/port.h \
	%D%/ucx/rma.c \
	%D%/ucx/send.c
else
libweft_la_SOURCES += %D%/ucx/absent.c
endif

check_LTLIBRARIES += libweft_simulator.la
libweft_simulator_la_SOURCES = \
	test/unit/net/traffic.c \
	test/unit/net/traffic.h \
	test/unit/net/wires.c \
	test/unit/net/wires.h

net_tests = \
	test/unit/net/clients \
	test/unit/net/datagrams \
	test/unit/net/faults \
	test/unit/net/frames \
	test/unit/net/pacing \
	test/unit/net/proof \
	test/unit/net/rates \
	test/unit/net/rdma \
	test/unit/net/silence \
	test/unit/net/storms \
	test/unit/net/switches \
	test/unit/net/ucx \
	test/unit/net/udp
check_PROGRAMS += $(net_tests)
TESTS += $(net_tests)

test_unit_net_datagrams_LDADD = libweft_simulator.la $(UNIT_LIBS)
test_unit_net_faults_LDADD = libweft_simulator.la $(UNIT_LIBS)
test_unit_net_frames_LDADD = libweft_simulator.la $(UNIT_LIBS)
test_unit_net_pacing_LDADD = libweft_simulator.la $(UNIT_LIBS)
test_unit_net_proof_LDADD = libweft_simulator.la $(UNIT_LIBS)
test_unit_net_rates_LDADD = libweft_simulator.la $(UNIT_LIBS)
test_unit_net_rdma_LDADD = libweft_simulator.la $(UNIT_LIBS)
test_unit_net_silence_LDADD = libweft_simulator.la $(UNIT_LIBS)
test_unit_net_switches_LDADD = libweft_simulator.la $(UNIT_LIBS)
test_unit_net_storms_LDADD = libweft_simulator.la $(UNIT_LIBS)
test_unit_net_storms_LDFLAGS = -Wl,--wrap=weft_net_stream_acknowledge,--wrap=weft_net_buffer_copy
test_unit_net_udp_LDFLAGS = -Wl,--wrap=weft_net_received

if HAVE_UCX
check_PROGRAMS += test/unit/net/ucx_limits
TESTS += test/unit/net/ucx_limits
test_unit_net_ucx_limits_LDFLAGS = -Wl,--wrap=munmap
endif
