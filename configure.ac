AC_INIT([Weft], [1.0.0], [], [weft])
AC_CONFIG_AUX_DIR([config/aux])
AC_CONFIG_MACRO_DIR([config])
AC_CONFIG_HEADERS([weft_config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
LT_INIT([disable-static])

AC_ARG_VAR([MPICC], [the mpicc of the Open MPI to build for])
AC_PATH_PROG([MPICC], [mpicc])
AC_SUBST([MPI_CPPFLAGS], [$($MPICC --showme:compile | sed 's/-I/-isystem /g')])
AC_SUBST([MPI_LIBS], [$($MPICC --showme:link)])
AC_SUBST([OMPI_CPPFLAGS], ["$MPI_CPPFLAGS"])
AC_SUBST([OMPI_LIBS], ["$MPI_LIBS -lopen-pal -lopen-rte -lhwloc"])
AC_SUBST([componentdir], ['${libdir}/openmpi'])

PKG_CHECK_MODULES([CMOCKA], [cmocka])
PKG_CHECK_MODULES([TOOL], [jansson yaml-0.1 libcgraph])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
