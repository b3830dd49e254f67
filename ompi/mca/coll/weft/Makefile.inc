# Open MPI needs only the shared object, so the rules below install it rather than libtool, which
# would add a .la file. Until then, $(abs_top_builddir)/.libs serves as a component directory.
noinst_LTLIBRARIES += mca_coll_weft.la
mca_coll_weft_la_CPPFLAGS = $(AM_CPPFLAGS) $(OMPI_CPPFLAGS)
mca_coll_weft_la_LDFLAGS = -module -avoid-version -rpath '$(componentdir)' -Wl,-z,defs
mca_coll_weft_la_LIBADD = libweft.la $(OMPI_LIBS)

install-exec-local: mca_coll_weft.la
	$(MKDIR_P) '$(DESTDIR)$(componentdir)'
	$(INSTALL_PROGRAM) .libs/mca_coll_weft.so '$(DESTDIR)$(componentdir)'

.PHONY: uninstall-component
uninstall-component:
	rm -f '$(DESTDIR)$(componentdir)/mca_coll_weft.so'

mca_coll_weft_la_SOURCES = \
	%D%/arguments.h \
	%D%/blocking.c \
	%D%/blocking.h \
	%D%/card.c \
	%D%/card.h \
	%D%/compat.c \
	%D%/compat.h \
	%D%/component.c \
	%D%/component.h \
	%D%/entry_points.c \
	%D%/exchange.c \
	%D%/exchange.h \
	%D%/finalize.c \
	%D%/finalize.h \
	%D%/form.h \
	%D%/job.c \
	%D%/job.h \
	%D%/layout.c \
	%D%/layout.h \
	%D%/members.c \
	%D%/members.h \
	%D%/module.c \
	%D%/module.h \
	%D%/neighbors.c \
	%D%/neighbors.h \
	%D%/operation.c \
	%D%/operation.h \
	%D%/ops.c \
	%D%/ops.h \
	%D%/params.c \
	%D%/params.h \
	%D%/path.c \
	%D%/path.h \
	%D%/path_pml.c \
	%D%/path_pml.h \
	%D%/path_ucx.c \
	%D%/path_ucx.h \
	%D%/policy.c \
	%D%/policy.h \
	%D%/progress.c \
	%D%/progress.h \
	%D%/pvars.c \
	%D%/pvars.h \
	%D%/report.c \
	%D%/report.h \
	%D%/report_format.c \
	%D%/report_format.h \
	%D%/request.c \
	%D%/request.h \
	%D%/rings.c \
	%D%/rings.h \
	%D%/runtime.c \
	%D%/runtime.h \
	%D%/summary.c \
	%D%/summary.h \
	%D%/tally.c \
	%D%/tally.h \
	%D%/view.c \
	%D%/view.h \
	%D%/wiring.c \
	%D%/wiring.h
