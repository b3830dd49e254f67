bin_PROGRAMS += weft
weft_SOURCES = %D%/main.c
weft_CPPFLAGS = $(TOOL_ALL_CPPFLAGS)
# A convenience library does not pass on the run path that mpicc may add.
weft_LDADD = libweft_tool.la $(MPI_LIBS)

# All of the command but main(), so that unit tests can link it.
TOOL_ALL_CPPFLAGS = $(AM_CPPFLAGS) -I$(top_srcdir)/%D% $(TOOL_CFLAGS) $(MPI_CPPFLAGS)
noinst_LTLIBRARIES += libweft_tool.la
libweft_tool_la_CPPFLAGS = $(TOOL_ALL_CPPFLAGS)
libweft_tool_la_LIBADD = libweft_analysis.la libweft.la $(TOOL_LIBS) $(MPI_LIBS)
libweft_tool_la_SOURCES = \
	%D%/bench/bench.c \
	%D%/bench/bench.h \
	%D%/bench/bound.c \
	%D%/bench/cell.c \
	%D%/bench/plot.c \
	%D%/bench/report.c \
	%D%/cli/command.c \
	%D%/cli/command.h \
	%D%/cli/completion.c \
	%D%/cli/help.c \
	%D%/cli/help.h \
	%D%/cli/manual.c \
	%D%/cli/memory.c \
	%D%/cli/memory.h \
	%D%/cli/output.c \
	%D%/cli/output.h \
	%D%/cli/progress.c \
	%D%/cli/progress.h \
	%D%/cli/table.c \
	%D%/cli/table.h \
	%D%/commands.c \
	%D%/discover/discover.c \
	%D%/discover/discover.h \
	%D%/discover/flow.c \
	%D%/discover/flow.h \
	%D%/discover/flow_server.c \
	%D%/discover/flow_tcp.c \
	%D%/discover/report.c \
	%D%/discover/testbed.c \
	%D%/discover/testbed.h \
	%D%/discover/tomography.c \
	%D%/discover/tomography.h \
	%D%/discover/transports.c \
	%D%/draw/diagram.c \
	%D%/draw/diagram.h \
	%D%/draw/draw.c \
	%D%/draw/graphviz.c \
	%D%/fabric/audit.c \
	%D%/fabric/audit.h \
	%D%/fabric/check.c \
	%D%/fabric/host_route.c \
	%D%/fabric/host_route.h \
	%D%/fabric/load.c \
	%D%/fabric/load.h \
	%D%/fabric/route.c \
	%D%/import/dot.c \
	%D%/import/ibnetdiscover.c \
	%D%/import/import.c \
	%D%/import/importer.c \
	%D%/import/importer.h \
	%D%/import/slurm.c \
	%D%/import/slurm.h \
	%D%/import/slurm_conf.c \
	%D%/import/slurm_yaml.c \
	%D%/info/facts.c \
	%D%/info/info.c \
	%D%/info/info.h \
	%D%/job/calls.c \
	%D%/job/calls.def \
	%D%/job/component.c \
	%D%/job/component.h \
	%D%/job/session.c \
	%D%/job/session.h \
	%D%/job/tasks.c \
	%D%/job/tasks.h \
	%D%/job/trial.c \
	%D%/job/trial.h \
	%D%/job/workload.c \
	%D%/job/workload.h \
	%D%/plan/bounds.c \
	%D%/plan/bounds.h \
	%D%/plan/plan.c \
	%D%/plan/preview.c \
	%D%/plan/preview.h \
	%D%/report/explain.c \
	%D%/report/explain.h \
	%D%/report/html.c \
	%D%/report/job_report.c \
	%D%/report/job_report.h \
	%D%/report/json.c \
	%D%/report/report.c \
	%D%/status/ranks.c \
	%D%/status/ranks.h \
	%D%/status/status.c \
	%D%/tune/measure.c \
	%D%/tune/report.c \
	%D%/tune/search.c \
	%D%/tune/tune.c \
	%D%/tune/tune.h

if HAVE_UCX
libweft_tool_la_SOURCES += %D%/discover/flow_rdma.c
else
libweft_tool_la_SOURCES += %D%/discover/flow_rdma_absent.c
endif

tool_tests = \
	test/unit/tool/audit \
	test/unit/tool/diagram \
	test/unit/tool/host_route \
	test/unit/tool/import \
	test/unit/tool/output \
	test/unit/tool/tomography \
	test/unit/tool/transports \
	test/unit/tool/workload
check_PROGRAMS += $(tool_tests)
TESTS += $(tool_tests)
test_unit_tool_audit_CPPFLAGS = $(TOOL_ALL_CPPFLAGS)
test_unit_tool_audit_LDADD = libweft_tool.la $(UNIT_LIBS)
test_unit_tool_diagram_CPPFLAGS = $(TOOL_ALL_CPPFLAGS)
test_unit_tool_diagram_LDADD = libweft_tool.la $(UNIT_LIBS)
test_unit_tool_host_route_CPPFLAGS = $(TOOL_ALL_CPPFLAGS)
test_unit_tool_host_route_LDADD = libweft_tool.la $(UNIT_LIBS)
test_unit_tool_import_CPPFLAGS = $(TOOL_ALL_CPPFLAGS)
test_unit_tool_import_LDADD = libweft_tool.la $(UNIT_LIBS)
test_unit_tool_output_CPPFLAGS = $(TOOL_ALL_CPPFLAGS)
test_unit_tool_output_LDADD = libweft_tool.la $(UNIT_LIBS)
test_unit_tool_tomography_CPPFLAGS = $(TOOL_ALL_CPPFLAGS)
test_unit_tool_tomography_LDADD = libweft_tool.la $(UNIT_LIBS)
test_unit_tool_transports_CPPFLAGS = $(TOOL_ALL_CPPFLAGS)
test_unit_tool_transports_LDADD = libweft_tool.la $(UNIT_LIBS)
test_unit_tool_workload_CPPFLAGS = $(TOOL_ALL_CPPFLAGS)
test_unit_tool_workload_LDADD = libweft_tool.la $(UNIT_LIBS)

# The command writes its own man pages and completion.
completiondir = $(datadir)/bash-completion/completions

install-data-local: weft$(EXEEXT)
	$(MKDIR_P) "$(DESTDIR)$(mandir)/man1" "$(DESTDIR)$(completiondir)"
	umask 022 && ./weft$(EXEEXT) manual "$(DESTDIR)$(mandir)/man1"
	umask 022 && ./weft$(EXEEXT) completion >"$(DESTDIR)$(completiondir)/weft"

uninstall-local:
	rm -f "$(DESTDIR)$(completiondir)/weft" "$(DESTDIR)$(mandir)"/man1/weft.1 \
		"$(DESTDIR)$(mandir)"/man1/weft-*.1
