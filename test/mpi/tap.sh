# shellcheck shell=bash
# Sourced by each *.test, which prints TAP. To run one by hand, start it from the top of the build
# tree; an argument selects the cases whose names contain it.

here=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
export WEFT_BUILD=${WEFT_BUILD:-$PWD}
PATH=$here:$WEFT_BUILD/test/mpi:$WEFT_BUILD:$PATH

# The exit status by which a case says that it cannot run here. Its last line gives the reason.
readonly SKIP=77

# AddressSanitizer's runtime, in a build that has it. hwloc's PCI plugin leaks in libpciaccess.
asan=$(ldd "$WEFT_BUILD/.libs/mca_coll_weft.so" | awk '/libasan/ { print $3 }')
[ -z "$asan" ] || export HWLOC_PLUGINS_BLACKLIST=hwloc_pci

script=$(realpath "$0")
selection=${1:-}
case_count=0
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"; echo "1..$case_count"' EXIT

# check NAME COMMAND...: one case, which passes if COMMAND does.
check() {
    [[ $1 == *"$selection"* ]] || return 0
    case_count=$((case_count + 1))
    ("${@:2}") >"$scratch/case" 2>&1
    case $? in
    0) echo "ok $case_count - $1" ;;
    "$SKIP") echo "ok $case_count - $1 # SKIP $(tail -n 1 "$scratch/case")" ;;
    *)
        echo "not ok $case_count - $1"
        { echo "${*:2}" && cat "$scratch/case"; } | sed 's/^/# /'
        ;;
    esac
}

# skip REASON: ends the current case.
skip() {
    echo "$1"
    exit "$SKIP"
}

# across FABRIC COMMAND...: runs a program, or a function of this script, in a new cluster.
# FABRIC is a path, or the name of a file in fabrics/.
across() {
    local fabric=$1
    [[ $fabric == */* ]] || fabric=$here/fabrics/$fabric
    cluster with "$fabric" bash -c \
        "$(declare -p here scratch SKIP && declare -f)"'; "$@"' "$script" "${@:2}"
}

# on_fabric ARGUMENT...: launches with the cluster's fabric file.
on_fabric() {
    launch --mca coll_weft_fabric "$WEFT_FABRIC" "$@"
}

# patiently COMMAND...: for jobs in which no link fails, and a stalled rank must not pass for one.
patiently() {
    OMPI_MCA_coll_weft_reroute_timeout=10000 OMPI_MCA_coll_weft_drop_timeout=10000 "$@"
}

# at_pause COMMAND...: runs it once the next `scripted` job has reached the word `pause`.
at_pause() {
    WEFT_PAUSE=$(mktemp -d -p "$scratch")
    export WEFT_PAUSE
    {
        until [ -e "$WEFT_PAUSE/reached" ]; do sleep 0.02; done
        "$@"
        touch "$WEFT_PAUSE/released"
    } &
}

# having FRAMEWORK COMPONENT COMMAND...: runs COMMAND if Open MPI has that component.
having() {
    "$(dirname "$(command -v "${MPIRUN:-mpirun}")")/ompi_info" --parsable |
        grep -q "^mca:$1:$2:" || skip "this Open MPI has no $1/$2"
    "${@:3}"
}

# over_ucx ARGUMENT...: launches in a cluster with pml/ucx, over TCP on eth0.
over_ucx() {
    having pml ucx launch --mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any \
        -x UCX_NET_DEVICES=eth0 -x UCX_TLS=tcp,self "$@"
}

# with_async_modex COMMAND...: the job's start-up fence runs in the background. Even without Weft,
# Open MPI 4.1 then fails if it looks up a rank that has yet to commit. So leave out its shared
# memory, and start the program through after-rank-0.
with_async_modex() {
    "${MPIRUN:-mpirun}" --version | grep -q ') 4\.' || skip "this start is tried only on Open MPI 4.1"
    OMPI_MCA_pmix_base_async_modex=1 OMPI_MCA_btl=self,tcp,weft "$@"
}

# capture COMMAND...: keeps the output for `said`, and has the status of COMMAND.
capture() {
    "$@" >"$scratch/said" 2>&1
    local status=$?
    cat "$scratch/said"
    return "$status"
}

# fails COMMAND...: captures a job that must end in an error, rather than succeed or hang.
# Keep its ranks out of MPI_Finalize: Open MPI 4.1's mpirun often hangs or crashes, even without
# Weft, if a job aborts while a rank waits there.
fails() {
    capture "$@"
    case $? in
    0) echo "It should have failed." && return 1 ;;
    "$SKIP") exit "$SKIP" ;;
    esac
    said 0 '^timeout: sending signal'
}

# said COUNT PATTERN: so many captured lines match the extended regular expression. COUNT may be +.
said() {
    local count
    count=$(grep -Ec -- "$2" "$scratch/said")
    [[ $count == "$1" || ($1 == + && $count -gt 0) ]] && return
    echo "$count lines match '$2'; expected $1."
    return 1
}
