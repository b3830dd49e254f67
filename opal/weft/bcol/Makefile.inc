# One line here registers an algorithm: algorithms/NAME.c defines the entry weft_NAME.
# Where no rule serves a call they are tried in this order, so those that need a fabric come last.
weft_algorithms =
weft_algorithms += %D%/algorithms/block_tree.c
weft_algorithms += %D%/algorithms/bruck_allgather.c
weft_algorithms += %D%/algorithms/bruck_alltoall.c
weft_algorithms += %D%/algorithms/bundled_alltoall.c
weft_algorithms += %D%/algorithms/bundled_reduce_scatter.c
weft_algorithms += %D%/algorithms/chain_scan.c
weft_algorithms += %D%/algorithms/one_tree.c
weft_algorithms += %D%/algorithms/pairwise.c
weft_algorithms += %D%/algorithms/recursive.c
weft_algorithms += %D%/algorithms/recursive_scan.c
weft_algorithms += %D%/algorithms/sliced.c
weft_algorithms += %D%/algorithms/packed_trees.c
weft_algorithms += %D%/algorithms/split_flows.c
weft_algorithms += %D%/algorithms/spread_routes.c

libweft_la_SOURCES += \
	$(weft_algorithms) \
	%D%/bcol.c \
	%D%/bcol.h \
	%D%/cache.c \
	%D%/cache.h \
	%D%/choose.c \
	%D%/defaults.c \
	%D%/forecast.c \
	%D%/forecast.h \
	%D%/group.c \
	%D%/group.h \
	%D%/parse.c \
	%D%/planner.c \
	%D%/planner.h \
	%D%/row.c \
	%D%/row.h \
	%D%/rule.c \
	%D%/rule.h \
	%D%/schedule.c \
	%D%/schedule.h \
	%D%/table.c \
	%D%/table.h \
	%D%/team.c \
	%D%/team.h \
	%D%/tree.c

weft_entries.inc: Makefile
	$(AM_V_GEN)printf '%s\n' $(weft_algorithms) | \
		$(SED) 's|.*/\(.*\)\.c|WEFT_ENTRY(weft_\1)|' >$@
%D%/bcol.lo print-lint-flags: weft_entries.inc
CLEANFILES += weft_entries.inc

check_LTLIBRARIES += test/unit/bcol/libscenes.la
test_unit_bcol_libscenes_la_SOURCES = test/unit/bcol/scenes.c test/unit/bcol/scenes.h
SCENE_LIBS = test/unit/bcol/libscenes.la libweft_checker.la $(UNIT_LIBS)

bcol_tests = test/unit/bcol/algorithms test/unit/bcol/selection test/unit/bcol/traffic
check_PROGRAMS += $(bcol_tests)
TESTS += $(bcol_tests)
test_unit_bcol_algorithms_LDADD = $(SCENE_LIBS)
test_unit_bcol_selection_LDADD = $(SCENE_LIBS)
test_unit_bcol_traffic_LDADD = $(SCENE_LIBS)

sample_fabrics = test/unit/support/fabrics.c test/unit/support/fabrics.h
check_PROGRAMS += test/unit/bcol/packed
TESTS += test/unit/bcol/packed
test_unit_bcol_packed_SOURCES = test/unit/bcol/packed.c $(sample_fabrics) \
	test/unit/support/optimum.c test/unit/support/optimum.h
test_unit_bcol_packed_LDADD = $(SCENE_LIBS)
