# WEFT_UCX
# Looks for UCX's headers, and sets UCX_CFLAGS, HAVE_UCX and ucx_summary. UCX is never linked.
AC_DEFUN([WEFT_UCX], [
    AC_ARG_WITH([ucx],
        [AS_HELP_STRING([--with-ucx@<:@=DIR@:>@],
            [build the UCX path, with the headers in DIR/include @<:@if they are found@:>@])],
        [], [with_ucx=check])
    AS_CASE([$with_ucx],
        [no], [UCX_CFLAGS=],
        [yes|check], [UCX_CFLAGS=$($PKG_CONFIG --cflags-only-I ucx 2>&AS_MESSAGE_LOG_FD)],
        [UCX_CFLAGS=-I$with_ucx/include])
    WEFT_SYSTEM_INCLUDES([UCX_CFLAGS])
    AC_SUBST([UCX_CFLAGS])

    have_ucx=no
    AS_IF([test "$with_ucx" != no], [
        weft_saved_CPPFLAGS=$CPPFLAGS
        CPPFLAGS="$UCX_CFLAGS $CPPFLAGS"
        AC_CHECK_DECL([ucp_am_send_nbx], [have_ucx=yes], [], [@%:@include <ucp/api/ucp.h>])
        CPPFLAGS=$weft_saved_CPPFLAGS
    ])

    weft_cure="libucx-dev (Debian) or ucx-devel (RPM)"
    AS_CASE([$have_ucx:$with_ucx],
        [yes:*], [AC_DEFINE([HAVE_UCX], [1], [UCX's headers were found.]) ucx_summary=yes],
        [no:no], [ucx_summary=no],
        [no:check], [ucx_summary="no; it needs $weft_cure"],
        [AC_MSG_ERROR([UCX's headers were not found. Install $weft_cure.])])
    AM_CONDITIONAL([HAVE_UCX], [test "$have_ucx" = yes])
])
