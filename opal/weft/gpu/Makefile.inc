libweft_la_SOURCES += \
	%D%/allreduce.c \
	%D%/allreduce.h \
	%D%/cuda.c \
	%D%/cuda.h \
	%D%/driver.c \
	%D%/driver.h \
	%D%/gpu.h \
	%D%/host_memory.c \
	%D%/host_memory.h \
	%D%/ptx.c \
	%D%/ptx.h \
	%D%/staging.c \
	%D%/staging.h
