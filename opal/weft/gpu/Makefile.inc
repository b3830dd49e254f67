libweft_la_SOURCES += \
	%D%/cuda.c \
	%D%/driver.c \
	%D%/driver.h \
	%D%/gpu.h \
	%D%/staging.c \
	%D%/staging.h
