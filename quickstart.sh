#!/bin/sh
# From a fresh Debian machine to a running Weft.
set -eu

usage() {
    cat <<END
usage: ./quickstart.sh [check] [CONFIGURE-ARGUMENT...]

Installs the Debian packages that are missing, and builds and installs Weft inside
build-quickstart/. Then compares Weft with stock Open MPI or, with "check", runs the tests.
END
}

goal=bench
case ${1-} in
-h | --help) usage && exit 0 ;;
check) goal=check && shift ;;
'' | --* | *=*) ;;
*) usage >&2 && exit 2 ;;
esac

cd "$(dirname "$0")"
build=$PWD/build-quickstart
case $build in
*[[:space:]]*)
    echo "Libtool cannot build under \"$PWD\". Move it to a path without spaces." >&2
    exit 1
    ;;
esac

packages="gcc libc6-dev make autoconf automake libtool pkgconf openmpi-bin libopenmpi-dev
    libhwloc-dev libpmix-dev libevent-dev libucx-dev libjansson-dev libyaml-dev libgraphviz-dev"
if [ $goal = check ]; then
    packages="$packages libcmocka-dev gfortran iproute2 mount nftables jq"
fi
# shellcheck disable=SC2086 # a list of words
config/install-packages $packages

echo "Building in $build"
[ -x configure ] || ./autogen.sh
mkdir -p "$build"
cd "$build"
../configure --quiet --prefix="$build/prefix" "$@"
make --silent --no-print-directory -j"$(nproc)" install

if [ $goal = check ]; then
    exec make --silent --no-print-directory -j"$(nproc)" check
fi

# shellcheck source=/dev/null
. prefix/share/weft/env.sh
mpirun=$(make --silent --no-print-directory print-mpirun)
OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \
    "$mpirun" -n 2 --oversubscribe weft bench

cat <<END

To run your own program on Weft:
    . $build/prefix/share/weft/env.sh
    mpirun --mca coll_weft_priority 70 ./app
END
