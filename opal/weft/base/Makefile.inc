libweft_la_SOURCES += \
	%D%/clock.h \
	%D%/hash.h \
	%D%/log.c \
	%D%/log.h \
	%D%/minmax.h \
	%D%/status.c \
	%D%/status.h
