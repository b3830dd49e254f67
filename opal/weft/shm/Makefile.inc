libweft_la_SOURCES += \
	%D%/ring.h \
	%D%/segment.c \
	%D%/segment.h

check_PROGRAMS += test/unit/shm/rings
TESTS += test/unit/shm/rings
