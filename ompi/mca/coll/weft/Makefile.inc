# Installed like the common library, which it finds in its own directory.
noinst_LTLIBRARIES += mca_coll_weft.la
mca_coll_weft_la_CPPFLAGS = -I$(srcdir)/%D% $(AM_CPPFLAGS) $(OMPI_CPPFLAGS)
mca_coll_weft_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
mca_coll_weft_la_LDFLAGS = -module $(COMPONENT_LDFLAGS) $(LINK_TO_COMMON)
mca_coll_weft_la_LIBADD = $(MPI_LIBS)
EXTRA_mca_coll_weft_la_DEPENDENCIES = libmca_common_weft.la %D%/link-check
installed_objects += mca_coll_weft

# A link, of a program that is never run, which shows that none of the objects lacks a symbol.
CLEANFILES += %D%/link-check
%D%/link-check: $(mca_coll_weft_la_OBJECTS) $(mca_btl_weft_la_OBJECTS) \
		$(libmca_common_weft_la_OBJECTS) libweft.la
	$(AM_V_CCLD)$(LINK) -Wl,--defsym=main=0 $^ $(OMPI_LIBS)

mca_coll_weft_la_SOURCES = \
	%D%/blocking.c \
	%D%/blocking.h \
	%D%/call_cache.c \
	%D%/call_cache.h \
	%D%/compat.c \
	%D%/compat.h \
	%D%/component.c \
	%D%/datatype/layout.c \
	%D%/datatype/layout.h \
	%D%/datatype/mpi_args.h \
	%D%/datatype/neighbors.c \
	%D%/datatype/neighbors.h \
	%D%/datatype/ops.c \
	%D%/datatype/ops.h \
	%D%/datatype/pieces.c \
	%D%/datatype/pieces.h \
	%D%/datatype/view.c \
	%D%/datatype/view.h \
	%D%/device_reduce.c \
	%D%/device_reduce.h \
	%D%/dups.c \
	%D%/dups.h \
	%D%/entry/entry.h \
	%D%/entry/exchanges.c \
	%D%/entry/install.h \
	%D%/entry/neighbors.c \
	%D%/entry/reductions.c \
	%D%/entry/rooted.c \
	%D%/finalize.c \
	%D%/finalize.h \
	%D%/module.c \
	%D%/module.h \
	%D%/observe.c \
	%D%/observe.h \
	%D%/operation.c \
	%D%/operation.h \
	%D%/priority.c \
	%D%/priority.h \
	%D%/probe.c \
	%D%/probe.h \
	%D%/pvars.c \
	%D%/pvars.h \
	%D%/query.c \
	%D%/query.h \
	%D%/request.c \
	%D%/request.h \
	%D%/shape_cache.c \
	%D%/shape_cache.h \
	%D%/short_message.c \
	%D%/short_message.h \
	%D%/wait.c \
	%D%/wait.h
