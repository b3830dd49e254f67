libweft_la_SOURCES += \
	%D%/duration.c \
	%D%/energy.c \
	%D%/meter.c \
	%D%/meter.h \
	%D%/probe.c \
	%D%/probe.h \
	%D%/probe_ops.h

check_PROGRAMS += test/unit/probe/probe
TESTS += test/unit/probe/probe
