# One line here registers an algorithm: algorithms/NAME.c defines the entry weft_bcol_NAME.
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
weft_algorithms += %D%/algorithms/shared_slices.c
weft_algorithms += %D%/algorithms/sliced.c
weft_algorithms += %D%/algorithms/cable_tree.c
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
	%D%/group.c \
	%D%/group.h \
	%D%/patterns/staging.c \
	%D%/patterns/staging.h \
	%D%/patterns/subgroup.c \
	%D%/patterns/subgroup.h \
	%D%/patterns/tree.c \
	%D%/planner.c \
	%D%/planner.h \
	%D%/rules/defaults.c \
	%D%/rules/parse.c \
	%D%/rules/rule.c \
	%D%/rules/rule.h \
	%D%/rules/table.c \
	%D%/rules/table.h \
	%D%/schedule.c \
	%D%/schedule.h

weft_entries.inc: Makefile
	$(AM_V_GEN)printf '%s\n' $(weft_algorithms) | \
		$(SED) 's|.*/\(.*\)\.c|WEFT_ENTRY(weft_bcol_\1)|' >$@
%D%/bcol.lo print-lint-flags: weft_entries.inc
CLEANFILES += weft_entries.inc

check_LTLIBRARIES += test/unit/bcol/libscenes.la
test_unit_bcol_libscenes_la_SOURCES = test/unit/bcol/scenes.c test/unit/bcol/scenes.h
SCENE_LIBS = test/unit/bcol/libscenes.la $(UNIT_LIBS)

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
