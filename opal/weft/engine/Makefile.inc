libweft_la_SOURCES += \
	%D%/crew.c \
	%D%/crew.h \
	%D%/engine.c \
	%D%/engine.h \
	%D%/failure.c \
	%D%/kernel_template.h \
	%D%/perform.h \
	%D%/queue.c \
	%D%/queue.h \
	%D%/receive.c \
	%D%/reducer.c \
	%D%/reducer.h \
	%D%/send.c \
	%D%/state.h \
	%D%/straight.c \
	%D%/task.c \
	%D%/transport.c
