# From lines of "CONTENDER NAME BYTES MICROSECONDS", prints each contender's best time in each cell,
# and the speed-up of the first of `names` over the fastest of the others.
NF == 4 && $3 ~ /^[0-9]+$/ {
    cell = sprintf("%-15s%9d", $2, $3)
    if (!(cell in seen)) {
        seen[cell]
        cells[++count] = cell
    }
    if (!((cell, $1) in best) || $4 < best[cell, $1])
        best[cell, $1] = $4
}

END {
    contenders = split(names, name)
    printf "%-24s", "microseconds"
    for (i = 1; i <= contenders; i++)
        printf "%10s", name[i]
    print "  speed-up"
    for (row = 1; row <= count; row++) {
        cell = cells[row]
        fastest = best[cell, name[2]]
        printf "%s", cell
        for (i = 1; i <= contenders; i++) {
            printf "%10.2f", best[cell, name[i]]
            if (i > 1 && best[cell, name[i]] < fastest)
                fastest = best[cell, name[i]]
        }
        ratio = fastest / best[cell, name[1]]
        logs += log(ratio)
        printf "%10.2f\n", ratio
    }
    printf "geometric mean %.2f\n", exp(logs / count)
}
