libweft_la_SOURCES += \
	%D%/bound.c \
	%D%/bound.h \
	%D%/cost.c \
	%D%/cost.h \
	%D%/demand.h \
	%D%/grow.c \
	%D%/grow.h \
	%D%/heap.h \
	%D%/packer.h \
	%D%/packing.c \
	%D%/packing.h \
	%D%/prices.c \
	%D%/prices.h \
	%D%/rails.c \
	%D%/rails.h \
	%D%/rebalance.c \
	%D%/schedule.c \
	%D%/schedule.h \
	%D%/search.c \
	%D%/search.h \
	%D%/subgraph.c \
	%D%/subgraph.h \
	%D%/tree.c \
	%D%/tree.h
