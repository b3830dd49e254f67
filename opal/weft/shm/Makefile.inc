libweft_la_SOURCES += \
	%D%/copy.c \
	%D%/copy.h \
	%D%/front.h \
	%D%/hints.h \
	%D%/outbox.c \
	%D%/outbox.h \
	%D%/rget.c \
	%D%/rget.h \
	%D%/ring.c \
	%D%/ring.h \
	%D%/segment.c \
	%D%/segment.h

check_PROGRAMS += test/unit/shm/rings
TESTS += test/unit/shm/rings

check_PROGRAMS += test/unit/shm/limits
TESTS += test/unit/shm/limits
test_unit_shm_limits_LDFLAGS = -Wl,--wrap=sysconf,--wrap=mmap
EXTRA_DIST += test/unit/support/single_copy.h
