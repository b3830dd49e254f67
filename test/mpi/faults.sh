# shellcheck shell=bash
# For tests that break links under a job, which prints "round" until $scratch/stop exists.
# shellcheck source=test/mpi/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/tap.sh"

# start ARGUMENT...: a job in the background, whose output is kept for `said`.
start() {
    rm -f "$scratch/stop"
    : >"$scratch/said"
    on_fabric "$@" >>"$scratch/said" 2>&1 &
    job=$!
    trap 'cat "$scratch/said"' EXIT
}

# await PATTERN: until one more line matches than had when `mark` was last called.
await() {
    until tail -n "+$((${marked:-0} + 1))" "$scratch/said" | grep -Eq -- "$1"; do
        kill -0 "$job" 2>/dev/null || { echo "The job ended before '$1'." && return 1; }
        sleep 0.02
    done
}

mark() {
    marked=$(wc -l <"$scratch/said")
}

need_ucx() {
    grep -q 'UCX [0-9]' "$scratch/said" || { touch "$scratch/stop" && skip "there is no UCX"; }
}

running() {
    await '^round' && need_ucx
}

another_round() {
    mark && await '^round' && mark && await '^round'
}

finish() {
    touch "$scratch/stop"
    wait "$job" && said 0 'UCX +(ERROR|WARN)'
}

# breaks FAULT A B LINK: the fault is reported and survived, and so is the healing.
breaks() {
    mark && cluster "$1" "$2" "$3" && await "^weft: link $4 is down" && another_round &&
        cluster heal "$2" "$3" && await "^weft: link $4 is up" && another_round
}

# flap CABLE...: one at a time is cut or unplugged, for a while that may or may not mark it down.
flap() {
    local cables=("$@") faults=(cut unplug) cable
    RANDOM=1
    while kill -0 "$job" 2>/dev/null; do
        cable=${cables[RANDOM % $#]}
        cluster "${faults[RANDOM % 2]}" "${cable%:*}" "${cable#*:}" &&
            sleep "$((RANDOM % 2)).$((3 + RANDOM % 7))" &&
            cluster heal "${cable%:*}" "${cable#*:}" && sleep "$((RANDOM % 2)).$((RANDOM % 10))" ||
            return
    done
}

# while_links_flap HOSTS CABLE...: runs the random program.
while_links_flap() {
    local seconds=${WEFT_SOAK_SECONDS:-0} length=steps=40
    ((seconds == 0)) || length=seconds=$seconds
    WEFT_LIMIT=$((seconds + ${WEFT_LIMIT:-120})) start --host "$1" --mca coll_weft_verbose 1 \
        random_program seed=11 "$length"
    await '^weft: sends and receives' && need_ucx && flap "${@:2}" && wait "$job" &&
        said 1 "^weft: sends and receives: over Weft's links" &&
        { ((seconds == 0)) || cp "$scratch/said" "soak-$(basename "$WEFT_FABRIC").log"; }
}
