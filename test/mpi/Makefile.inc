# Tests under real mpirun. Each *.test prints TAP; see tap.sh.
TEST_LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/config/aux/tap-driver.sh
AM_TESTS_ENVIRONMENT = export WEFT_BUILD='$(abs_top_builddir)' MPIRUN='$(MPIRUN)';

mpi_tests = \
	%D%/agreement.test \
	%D%/algorithms.test \
	%D%/collectives.test \
	%D%/command.test \
	%D%/compatibility.test \
	%D%/datagrams.test \
	%D%/devices.test \
	%D%/fabric.test \
	%D%/field_cases.test \
	%D%/hangs.test \
	%D%/hosts.test \
	%D%/interference.test \
	%D%/link_faults.test \
	%D%/machines.test \
	%D%/manual.test \
	%D%/messages.test \
	%D%/mpi_t.test \
	%D%/programs.test \
	%D%/report.test \
	%D%/resources.test \
	%D%/roce.test \
	%D%/schedules.test \
	%D%/start.test \
	%D%/uncrowded.test

TESTS += $(mpi_tests)
EXTRA_DIST += %D%/after-rank-0
EXTRA_DIST += $(mpi_tests) %D%/cluster %D%/env-on-ranks %D%/fabrics %D%/faults.sh \
	%D%/guests %D%/launch %D%/reports %D%/tap.sh

MPI_TEST_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CPPFLAGS)
MPI_TEST_LIBS = %D%/libsupport.la $(MPI_LIBS) -lm -ldl

check_LTLIBRARIES += %D%/libsupport.la
%C%_libsupport_la_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
%C%_libsupport_la_SOURCES = \
	%D%/support/blocks.c \
	%D%/support/buffer.c \
	%D%/support/buffer.h \
	%D%/support/call.c \
	%D%/support/call.h \
	%D%/support/comm.c \
	%D%/support/comm.h \
	%D%/support/device.h \
	%D%/support/invoke.c \
	%D%/support/item.c \
	%D%/support/item.h \
	%D%/support/item_types.c \
	%D%/support/scenario.c \
	%D%/support/scenario.h \
	%D%/support/spec.c \
	%D%/support/spec.h \
	%D%/support/support.c \
	%D%/support/support.h

# Stands in for a GPU's driver.
check_LTLIBRARIES += %D%/fake_driver.la
%C%_fake_driver_la_SOURCES = %D%/fake_driver.c %D%/fake_driver.h
%C%_fake_driver_la_LDFLAGS = -module -avoid-version -rpath /nowhere

# The tests preload the driver for it.
check_LTLIBRARIES += %D%/mca_accelerator_fake.la
%C%_mca_accelerator_fake_la_SOURCES = %D%/fake_accelerator.c
%C%_mca_accelerator_fake_la_CPPFLAGS = $(MPI_TEST_CPPFLAGS) $(OMPI_CPPFLAGS) -I$(top_srcdir)/opal
%C%_mca_accelerator_fake_la_LDFLAGS = -module -avoid-version -rpath /nowhere

check_PROGRAMS += %D%/devices
%C%_devices_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
%C%_devices_LDADD = $(MPI_TEST_LIBS)

check_LTLIBRARIES += %D%/many_cpus.la
%C%_many_cpus_la_SOURCES = %D%/many_cpus.c
%C%_many_cpus_la_LDFLAGS = -module -avoid-version -rpath /nowhere
%C%_many_cpus_la_LIBADD = -ldl

check_PROGRAMS += %D%/aliasing
%C%_aliasing_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
%C%_aliasing_LDADD = $(MPI_TEST_LIBS)

check_PROGRAMS += %D%/blocking_fence
%C%_blocking_fence_CPPFLAGS = $(MPI_TEST_CPPFLAGS) $(OMPI_CPPFLAGS) -I$(top_srcdir)/opal
%C%_blocking_fence_LDADD = $(MPI_TEST_LIBS)

check_PROGRAMS += %D%/collectives
%C%_collectives_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
%C%_collectives_LDADD = $(MPI_TEST_LIBS)

check_PROGRAMS += %D%/communicators
%C%_communicators_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
%C%_communicators_LDADD = $(MPI_TEST_LIBS)

check_PROGRAMS += %D%/compatibility
%C%_compatibility_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
%C%_compatibility_LDADD = $(MPI_TEST_LIBS)

check_PROGRAMS += %D%/float_sums
%C%_float_sums_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
%C%_float_sums_LDADD = $(MPI_TEST_LIBS)

check_PROGRAMS += %D%/habits
%C%_habits_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
%C%_habits_LDADD = $(MPI_TEST_LIBS)

check_PROGRAMS += %D%/interference
%C%_interference_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
%C%_interference_LDADD = $(MPI_TEST_LIBS)

check_PROGRAMS += %D%/link_faults
%C%_link_faults_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
%C%_link_faults_LDADD = $(MPI_TEST_LIBS)

check_PROGRAMS += %D%/messages
%C%_messages_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
%C%_messages_LDADD = $(MPI_TEST_LIBS)

check_PROGRAMS += %D%/mpi_t_client
%C%_mpi_t_client_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
%C%_mpi_t_client_LDADD = $(MPI_TEST_LIBS)

check_PROGRAMS += %D%/newer_calls
%C%_newer_calls_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
%C%_newer_calls_LDADD = $(MPI_TEST_LIBS)

check_PROGRAMS += %D%/scripted
%C%_scripted_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
%C%_scripted_LDADD = $(MPI_TEST_LIBS)

check_PROGRAMS += %D%/threads
%C%_threads_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
%C%_threads_LDADD = $(MPI_TEST_LIBS)

check_PROGRAMS += %D%/other_open_mpi
%C%_other_open_mpi_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
%C%_other_open_mpi_LDADD = $(MPI_TEST_LIBS)

check_PROGRAMS += %D%/out_of_memory
%C%_out_of_memory_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
%C%_out_of_memory_LDADD = $(MPI_TEST_LIBS)

check_PROGRAMS += %D%/progress
%C%_progress_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
%C%_progress_LDADD = $(MPI_TEST_LIBS)

check_PROGRAMS += %D%/random_program
%C%_random_program_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
%C%_random_program_LDADD = $(MPI_TEST_LIBS)

check_PROGRAMS += %D%/resources
%C%_resources_CPPFLAGS = $(MPI_TEST_CPPFLAGS)
%C%_resources_LDADD = $(MPI_TEST_LIBS)

EXTRA_DIST += %D%/fortran.f90
if HAVE_MPIFORT
check_SCRIPTS = %D%/fortran
CLEANFILES += %D%/fortran
%D%/fortran: %D%/fortran.f90
	$(AM_V_GEN)$(MKDIR_P) %D% && \
	    $(MPIFORT) $(SANITIZERS:%=-fsanitize=%) -o $@ $(srcdir)/%D%/fortran.f90
endif
