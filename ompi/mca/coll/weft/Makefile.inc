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
	%D%/compat.c \
	%D%/compat.h \
	%D%/exchange.c \
	%D%/exchange.h
