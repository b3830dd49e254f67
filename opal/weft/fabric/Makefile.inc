libweft_la_SOURCES += \
	%D%/discover/address.c \
	%D%/discover/address.h \
	%D%/discover/assemble.c \
	%D%/discover/assemble.h \
	%D%/discover/assembly.h \
	%D%/discover/device.c \
	%D%/discover/device.h \
	%D%/discover/filter.c \
	%D%/discover/filter.h \
	%D%/discover/infer.c \
	%D%/discover/interface.c \
	%D%/discover/interface.h \
	%D%/discover/network.c \
	%D%/discover/network.h \
	%D%/discover/site.c \
	%D%/discover/site.h \
	%D%/discover/site_correct.c \
	%D%/discover/topology.c \
	%D%/discover/topology.h \
	%D%/discover/ucx_gain.c \
	%D%/discover/ucx_gain.h \
	%D%/discover/unplugged.c \
	%D%/epoch.c \
	%D%/epoch.h \
	%D%/fabric.c \
	%D%/fabric.h \
	%D%/file/file.h \
	%D%/file/read.c \
	%D%/file/units.c \
	%D%/file/units.h \
	%D%/hostlist.c \
	%D%/hostlist.h \
	%D%/place.h \
	%D%/route.c \
	%D%/route.h \
	%D%/select.c \
	%D%/select.h

fabric_tests = \
	test/unit/fabric/assemble \
	test/unit/fabric/file \
	test/unit/fabric/interface \
	test/unit/fabric/route \
	test/unit/fabric/select \
	test/unit/fabric/ucx_gain

check_PROGRAMS += $(fabric_tests)
TESTS += $(fabric_tests)
EXTRA_DIST += test/unit/fabric/hosts.h test/unit/fabric/support.h
