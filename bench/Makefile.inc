noinst_PROGRAMS += %D%/contention %D%/node %D%/scale %D%/startup
%C%_contention_LDADD = libweft.la
%C%_node_LDADD = libweft_analysis.la libweft.la
%C%_scale_SOURCES = %D%/scale.c $(sample_fabrics)
%C%_scale_LDADD = libweft_analysis.la libweft.la
%C%_startup_SOURCES = %D%/startup.c %D%/one_host.c %D%/one_host.h
%C%_startup_LDADD = libweft.la
%C%_startup_LDFLAGS = $(fake_ucx_wraps)

EXTRA_DIST += \
	%D%/fabrics \
	%D%/instructions.c \
	%D%/lap.c \
	%D%/run \
	%D%/tabulate.awk \
	%D%/train.py \
	%D%/types.c
