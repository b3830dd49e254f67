# Open MPI needs only the shared objects, so the rules below install them rather than libtool, which
# would add .la files. Until then, $(abs_top_builddir)/.libs serves as a component directory.
installed_objects = libmca_common_weft
COMPONENT_LDFLAGS = -avoid-version -rpath '$(componentdir)' -Wl,-z,lazy
# Not through libtool, which would record the build directory.
LINK_TO_COMMON = -Wl,.libs/libmca_common_weft.so -Wl,-rpath,'$$ORIGIN'

# The objects name only libmpi, which brings in the rest of the running Open MPI. To name its other
# libraries would load those of one release into a job that runs on another. That rules out -z defs.
noinst_LTLIBRARIES += libmca_common_weft.la
libmca_common_weft_la_CPPFLAGS = $(AM_CPPFLAGS) $(OMPI_CPPFLAGS)
libmca_common_weft_la_LDFLAGS = $(COMPONENT_LDFLAGS)
libmca_common_weft_la_LIBADD = libweft.la $(MPI_LIBS) $(HWLOC_LIBS)

# Ranks compare this, so that two builds from different sources never share a job.
nodist_libmca_common_weft_la_SOURCES = %D%/build_id.c
CLEANFILES += %D%/build_id.c
%D%/build_id.c: $(libweft_la_SOURCES) $(libmca_common_weft_la_SOURCES) \
		$(mca_btl_weft_la_SOURCES) $(mca_coll_weft_la_SOURCES) $(top_srcdir)/configure.ac
	$(AM_V_GEN)$(MKDIR_P) %D% && printf 'const char weft_common_build_id[] = "%s";\n' \
	    "$(VERSION) $(OMPI_VERSION) $$(cat $^ | cksum)" >$@

install-exec-local: $(installed_objects:=.la)
	$(MKDIR_P) '$(DESTDIR)$(componentdir)'
	$(INSTALL_PROGRAM) $(installed_objects:%=.libs/%.so) '$(DESTDIR)$(componentdir)'

.PHONY: uninstall-component
uninstall-component:
	rm -f $(installed_objects:%='$(DESTDIR)$(componentdir)/%.so')

libmca_common_weft_la_SOURCES = \
	%D%/common.c \
	%D%/common.h \
	%D%/compat.c \
	%D%/compat.h \
	%D%/compat_gpu.c \
	%D%/compat_smsc.c \
	%D%/monitoring.c \
	%D%/monitoring.h \
	%D%/oob.c \
	%D%/oob.h \
	%D%/params.c \
	%D%/params.h \
	%D%/pml_payload.c \
	%D%/pml_payload.h \
	%D%/pml_port.c \
	%D%/pml_port.h \
	%D%/progress.c \
	%D%/progress.h \
	%D%/runtime.c \
	%D%/runtime.h
