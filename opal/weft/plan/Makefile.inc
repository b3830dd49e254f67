libweft_la_SOURCES += \
	%D%/builder.c \
	%D%/builder.h \
	%D%/draft.h \
	%D%/hazards.c \
	%D%/plan.c \
	%D%/plan.h \
	%D%/resize.c \
	%D%/shape.c \
	%D%/shape.h \
	%D%/spans.c \
	%D%/spans.h \
	%D%/transport_attr.c \
	%D%/transport_attr.h
