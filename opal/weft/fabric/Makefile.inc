libweft_la_SOURCES += \
	%D%/fabric.c \
	%D%/fabric.h \
	%D%/file.h \
	%D%/place.h \
	%D%/route.c \
	%D%/route.h \
	%D%/select.h \
	%D%/topology.c \
	%D%/topology.h
libweft_la_LIBADD += -lhwloc
