libweft_la_SOURCES += \
	%D%/counters.c \
	%D%/counters.h \
	%D%/frame.c \
	%D%/frame.h \
	%D%/hop.c \
	%D%/inbox.c \
	%D%/links.c \
	%D%/net.c \
	%D%/net.h \
	%D%/notice.c \
	%D%/pace.c \
	%D%/packet.c \
	%D%/pool.c \
	%D%/pool.h \
	%D%/port.h \
	%D%/reinject.c \
	%D%/relay.c \
	%D%/state.h \
	%D%/stream.c \
	%D%/ucx.h \
	%D%/watch.c

if HAVE_UCX
libweft_la_SOURCES += %D%/ucx.c %D%/ucx_library.c %D%/ucx_library.h
else
libweft_la_SOURCES += %D%/ucx_absent.c
endif
