AC_PREREQ([2.69])
AC_INIT([Weft], [1.0.0], [], [weft])
AC_CONFIG_SRCDIR([ompi/mca/coll/weft/compat.h])
AC_CONFIG_AUX_DIR([config/aux])
AC_CONFIG_MACRO_DIR([config])
dnl Autoconf's own header defines PACKAGE_NAME and its kin, and so do Open MPI's. Sources include
dnl only the second one, whose template is written by hand.
AC_CONFIG_HEADERS([config/autoconf.h weft_config.h:config/weft_config.h.in])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_REQUIRE_AUX_FILE([tap-driver.sh])
AC_PROG_CC
AM_PROG_AR
LT_INIT([disable-static])
m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg.m4 is missing. Install pkgconf.])])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"], [AC_MSG_ERROR([pkg-config was not found. Install pkgconf.])])

WEFT_OPEN_MPI

WEFT_REQUIRE([JANSSON], [jansson], [libjansson-dev], [jansson-devel])
WEFT_REQUIRE([YAML], [yaml-0.1], [libyaml-dev], [libyaml-devel])
WEFT_REQUIRE([GRAPHVIZ], [libgvc libcgraph], [libgraphviz-dev], [graphviz-devel])
AC_SUBST([TOOL_CFLAGS], ["$JANSSON_CFLAGS $YAML_CFLAGS $GRAPHVIZ_CFLAGS"])
AC_SUBST([TOOL_LIBS], ["$JANSSON_LIBS $YAML_LIBS $GRAPHVIZ_LIBS"])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

WEFT_UCX
WEFT_CHECKING_FLAGS

AC_ARG_WITH([component-dir],
    [AS_HELP_STRING([--with-component-dir=DIR],
        [where to install the components @<:@LIBDIR/openmpi@:>@])],
    [AS_CASE([$withval], [/*], [],
        [AC_MSG_ERROR([--with-component-dir needs an absolute directory, not "$withval".])])],
    [with_component_dir='${libdir}/openmpi'])
AC_SUBST([componentdir], [$with_component_dir])
WEFT_EXPAND_DIR([expanded_componentdir], [$componentdir])
WEFT_EXPAND_DIR([expanded_bindir], [$bindir])

AC_DEFINE_UNQUOTED([WEFT_VERSION], ["$PACKAGE_VERSION"], [Weft's release.])
AC_DEFINE_UNQUOTED([WEFT_COMPONENT_DIR], ["$expanded_componentdir"], [The component's directory.])

AC_CONFIG_FILES([
    Makefile
    contrib/env.sh
    contrib/modulefiles/]AC_PACKAGE_VERSION[:contrib/modulefile.tcl.in
    contrib/modulefiles/]AC_PACKAGE_VERSION[.lua:contrib/modulefile.lua.in
    contrib/weft.spec
])
AC_OUTPUT

AC_MSG_NOTICE([Weft $PACKAGE_VERSION
    Open MPI:   $OMPI_VERSION ($MPICC)
    component:  $expanded_componentdir
    UCX path:   $ucx_summary
    unit tests: $have_cmocka])
