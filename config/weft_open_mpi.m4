# WEFT_OPEN_MPI
# Finds the Open MPI to build for, and sets:
#   MPI_CPPFLAGS, MPI_LIBS      for ordinary MPI programs
#   OMPI_CPPFLAGS, OMPI_LIBS    for the component, which uses Open MPI's internals
#   HWLOC_CFLAGS, HWLOC_LIBS    the hwloc that Open MPI uses
#   OMPI_VERSION, OMPI_SERIES, MPIRUN, MPIFORT
AC_DEFUN([WEFT_OPEN_MPI], [
    _WEFT_OMPI_PROGRAMS
    _WEFT_OMPI_RELEASE
    _WEFT_OMPI_DEPENDENCIES
    _WEFT_OMPI_INTERNALS
])

AC_DEFUN([_WEFT_OMPI_PROGRAMS], [
    AC_ARG_VAR([MPICC], [the mpicc of the Open MPI to build for])
    weft_wanted=${MPICC:-mpicc}
    AC_MSG_CHECKING([for $weft_wanted])
    AS_IF([MPICC=$(command -v "$weft_wanted")], [AC_MSG_RESULT([$MPICC])], [
        AC_MSG_RESULT([no])
        AC_MSG_ERROR([$weft_wanted was not found. Install libopenmpi-dev (Debian) or openmpi-devel
(RPM), load Open MPI's module, or set MPICC.])
    ])

    dnl The tests use the programs beside that mpicc, with its suffix if it has one.
    AC_ARG_VAR([MPIRUN], [the mpirun for the tests])
    AC_ARG_VAR([MPIFORT], [the mpifort for the tests])
    : "${MPIRUN:=${MPICC%mpicc*}mpirun${MPICC@%:@@%:@*mpicc}}"
    : "${MPIFORT:=${MPICC%mpicc*}mpifort${MPICC@%:@@%:@*mpicc}}"
    AM_CONDITIONAL([HAVE_MPIFORT], ["$MPIFORT" --version >&AS_MESSAGE_LOG_FD 2>&1])
])

AC_DEFUN([_WEFT_OMPI_RELEASE], [
    AC_MSG_CHECKING([for Open MPI's release])
    OMPI_VERSION=$("$MPICC" --showme:version 2>&1 |
        sed -n ['s/.*Open MPI \([0-9]*\.[0-9]*\.[0-9]*\).*/\1/p'])
    AC_MSG_RESULT([${OMPI_VERSION:-none}])
    AS_CASE([$OMPI_VERSION],
        [4.1.*|5.0.*|6.0.*], [],
        [""], [AC_MSG_ERROR([$MPICC is not Open MPI's. Set MPICC to Open MPI's mpicc.])],
        [AC_MSG_ERROR([Weft builds for Open MPI 4.1, 5.0 and 6.0, but $MPICC belongs to
$OMPI_VERSION. Set MPICC to another.])])
    AC_SUBST([OMPI_VERSION])
    AC_SUBST([OMPI_SERIES], [${OMPI_VERSION%.*}])
    AC_DEFINE_UNQUOTED([WEFT_OMPI_VERSION], ["$OMPI_VERSION"], [Open MPI's release.])

    AC_SUBST([MPI_CPPFLAGS], [$("$MPICC" --showme:compile)])
    WEFT_SYSTEM_INCLUDES([MPI_CPPFLAGS])
    AC_SUBST([MPI_LIBS], [$("$MPICC" --showme:link)])
])

# Open MPI hands us its own topology, so hwloc must be the same one: a copy that was installed
# beside Open MPI comes before the system's. The same goes for PMIx.
AC_DEFUN([_WEFT_OMPI_DEPENDENCIES], [
    weft_saved_path=$PKG_CONFIG_PATH
    for weft_dir in $("$MPICC" --showme:libdirs); do
        PKG_CONFIG_PATH=$weft_dir/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}
    done
    export PKG_CONFIG_PATH

    WEFT_REQUIRE([HWLOC], [hwloc >= 2.0], [libhwloc-dev], [hwloc-devel])
    AS_CASE([$OMPI_VERSION], [4.*], [runtime_libs=-lopen-rte], [
        weft_given_pmix=$PMIX_CFLAGS
        WEFT_REQUIRE([PMIX], [pmix], [libpmix-dev], [pmix-devel])
        AS_IF([test -z "$weft_given_pmix"], [_WEFT_OMPI_OWN_PMIX])
        runtime_libs=$PMIX_LIBS
    ])
    PKG_CONFIG_PATH=$weft_saved_path
])

# pkg-config finds the system's PMIx if Open MPI's own has no headers, as in conda.
AC_DEFUN([_WEFT_OMPI_OWN_PMIX], [
    weft_found=$(realpath "$($PKG_CONFIG --variable=libdir pmix)/libpmix.so")
    for weft_dir in $("$MPICC" --showme:libdirs); do
        weft_loaded=$(ldd "$weft_dir/libmpi.so" 2>/dev/null | awk '/libpmix\.so/ { print $[]3 }')
        AS_IF([test -f "$weft_loaded" && test "$(realpath "$weft_loaded")" != "$weft_found"],
            [AC_MSG_ERROR([Open MPI loads $weft_loaded, but pkg-config knows only $weft_found.
Give PMIX_CFLAGS and PMIX_LIBS for the first: see docs/install.md.])])
    done
])

AC_DEFUN([_WEFT_OMPI_INTERNALS], [
    AC_ARG_WITH([ompi-source],
        [AS_HELP_STRING([--with-ompi-source=DIR],
            [for an Open MPI that was installed without its internal headers: the source of the
             same release, configured in place with the same options])])
    AS_IF([test -n "$with_ompi_source"], [
        AS_IF([test -f "$with_ompi_source/opal/include/opal_config.h"], [],
            [AC_MSG_ERROR([$with_ompi_source has no opal/include/opal_config.h.
Run Open MPI's configure there, with the options that "ompi_info --config" shows.])])
        weft_dir=$(cd "$with_ompi_source" && pwd)
        internal_flags="-I$weft_dir -I$weft_dir/opal/include -I$weft_dir/ompi/include"
        internal_flags="$internal_flags -I$weft_dir/orte/include"
    ], [
        internal_flags=
        for weft_dir in $("$MPICC" --showme:incdirs); do
            AS_IF([test -f "$weft_dir/openmpi/ompi_config.h"], [internal_flags=-I$weft_dir/openmpi])
        done
    ])
    WEFT_SYSTEM_INCLUDES([internal_flags])

    weft_flags="$internal_flags $MPI_CPPFLAGS $HWLOC_CFLAGS $PMIX_CFLAGS"
    AC_SUBST([OMPI_CPPFLAGS], ["$weft_flags -idirafter \$(top_srcdir)/config/shims"])
    AC_SUBST([OMPI_LIBS], ["$MPI_LIBS -lopen-pal $runtime_libs $HWLOC_LIBS"])

    weft_saved_CPPFLAGS=$CPPFLAGS
    weft_saved_LIBS=$LIBS
    CPPFLAGS="-I$srcdir/opal $weft_flags -idirafter $srcdir/config/shims -D_GNU_SOURCE $CPPFLAGS"
    LIBS="$OMPI_LIBS $LIBS"
    _WEFT_OMPI_CHECK([for Open MPI's internal headers], [@%:@include "ompi_config.h"], [],
        [This Open MPI was installed without its internal headers. Build it with
--with-devel-headers, or give --with-ompi-source: see docs/install.md.])
    _WEFT_OMPI_CHECK([whether they belong to $OMPI_VERSION], [@%:@include "ompi_config.h"],
        [_Static_assert(OPAL_RELEASE_VERSION == ${OMPI_VERSION@%:@@%:@*.}
                        && OPAL_MAJOR_VERSION == ${OMPI_VERSION%%.*}, "");],
        [The internal headers are not those of Open MPI $OMPI_VERSION, which $MPICC belongs to.])
    _WEFT_OMPI_CHECK([whether Open MPI uses a shared hwloc], [@%:@include "ompi_config.h"],
        [@%:@if OPAL_MAJOR_VERSION == 4 && !defined(MCA_hwloc_external_header)
         @%:@error
         @%:@endif],
        [This Open MPI has a private hwloc. Build it with --with-hwloc=external.])
    _WEFT_OMPI_CHECK([whether a component builds],
        [@%:@include "$srcdir/opal/mca/common/weft/compat.h"], [opal_progress();],
        [Open MPI's internal headers or libraries cannot be used; config.log says why.
They need libevent-dev (Debian) or libevent-devel (RPM).])
    CPPFLAGS=$weft_saved_CPPFLAGS
    LIBS=$weft_saved_LIBS
])

# _WEFT_OMPI_CHECK(QUESTION, INCLUDES, BODY, ERROR)
AC_DEFUN([_WEFT_OMPI_CHECK], [
    AC_MSG_CHECKING([$1])
    AC_LINK_IFELSE([AC_LANG_PROGRAM([$2], [$3])], [AC_MSG_RESULT([yes])], [
        AC_MSG_RESULT([no])
        AC_MSG_ERROR([$4])
    ])
])
