libweft_la_SOURCES += \
	%D%/ring.h \
	%D%/segment.c \
	%D%/segment.h
