libweft_la_SOURCES += \
	%D%/arena.h \
	%D%/array.h \
	%D%/clock.h \
	%D%/cpu.c \
	%D%/cpu.h \
	%D%/cpu_share.c \
	%D%/cpu_share.h \
	%D%/debug.c \
	%D%/debug.h \
	%D%/form.h \
	%D%/free_list.h \
	%D%/hash.h \
	%D%/index.c \
	%D%/index.h \
	%D%/json.c \
	%D%/json.h \
	%D%/list.h \
	%D%/log.c \
	%D%/log.h \
	%D%/lru.h \
	%D%/minmax.h \
	%D%/names.c \
	%D%/names.h \
	%D%/save.c \
	%D%/save.h \
	%D%/scale.h \
	%D%/sets.h \
	%D%/size.c \
	%D%/size.h \
	%D%/sparse.h \
	%D%/status.c \
	%D%/status.h \
	%D%/text.c \
	%D%/text.h \
	%D%/utf8.c \
	%D%/utf8.h \
	%D%/wait_queue.h \
	%D%/words.h

check_PROGRAMS += test/unit/base/cpu_share test/unit/base/debug test/unit/base/json
TESTS += test/unit/base/cpu_share test/unit/base/debug test/unit/base/json
EXTRA_DIST += test/unit/support/random.h

check_PROGRAMS += test/unit/base/containers
TESTS += test/unit/base/containers
