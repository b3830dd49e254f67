libweft_la_SOURCES += \
	%D%/call_info.h \
	%D%/figures.c \
	%D%/figures.h \
	%D%/hang.c \
	%D%/hang.h \
	%D%/hang_report.c \
	%D%/hang_report.h \
	%D%/ledger.c \
	%D%/ledger.h \
	%D%/link_log.c \
	%D%/link_log.h \
	%D%/pending.c \
	%D%/pending.h \
	%D%/rank_state.c \
	%D%/rank_state.h \
	%D%/report.c \
	%D%/report.h \
	%D%/report_format.c \
	%D%/report_format.h \
	%D%/report_path.c \
	%D%/report_path.h \
	%D%/stats.c \
	%D%/stats.h \
	%D%/status.c \
	%D%/status.h \
	%D%/status_page.h \
	%D%/summary.c \
	%D%/summary.h \
	%D%/tcp_flows.c \
	%D%/tcp_flows.h \
	%D%/trace.c \
	%D%/trace.h \
	%D%/usage.c \
	%D%/usage.h \
	%D%/verdict.c \
	%D%/verdict.h

check_PROGRAMS += test/unit/diag/hangs test/unit/diag/report test/unit/diag/verdict
TESTS += test/unit/diag/hangs test/unit/diag/report test/unit/diag/verdict
test_unit_diag_hangs_SOURCES = test/unit/diag/hangs.c $(fake_runtime)
test_unit_diag_hangs_LDFLAGS = $(fake_runtime_wraps) -Wl,--wrap=clock_gettime
test_unit_diag_report_SOURCES = test/unit/diag/report.c $(fake_runtime)
test_unit_diag_report_LDFLAGS = $(fake_runtime_wraps)
