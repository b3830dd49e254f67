# The command and the tests link this. A job never does.
noinst_LTLIBRARIES += libweft_analysis.la
libweft_analysis_la_SOURCES = \
	%D%/check.c \
	%D%/check.h \
	%D%/check_progress.c \
	%D%/check_races.c \
	%D%/check_results.c \
	%D%/checker.h \
	%D%/forecast.c \
	%D%/forecast.h \
	%D%/loads.c \
	%D%/loads.h \
	%D%/replay.c \
	%D%/replay.h \
	%D%/symbols.c

# The parts of other layers that only print.
libweft_analysis_la_SOURCES += \
	opal/weft/bcol/rules/print.c \
	opal/weft/fabric/file/write.c \
	opal/weft/fabric/route_describe.c

check_PROGRAMS += test/unit/analysis/checker
TESTS += test/unit/analysis/checker
