libweft_la_SOURCES += \
	%D%/builder.c \
	%D%/builder.h \
	%D%/cost.c \
	%D%/cost.h \
	%D%/draft.h \
	%D%/hazards.c \
	%D%/loads.c \
	%D%/loads.h \
	%D%/plan.c \
	%D%/plan.h \
	%D%/search.c \
	%D%/search.h \
	%D%/shape.c \
	%D%/shape.h \
	%D%/spans.c \
	%D%/spans.h

# Only tests run the checker.
check_LTLIBRARIES += libweft_checker.la
libweft_checker_la_SOURCES = \
	%D%/check.c \
	%D%/check.h \
	%D%/check_progress.c \
	%D%/check_races.c \
	%D%/check_results.c \
	%D%/checker.h \
	%D%/symbols.c \
	%D%/symbols.h

check_PROGRAMS += test/unit/plan/checker
TESTS += test/unit/plan/checker
test_unit_plan_checker_LDADD = libweft_checker.la $(UNIT_LIBS)
