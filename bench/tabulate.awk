# From lines of "CONTENDER NAME BYTES MICROSECONDS", prints each contender's median time in each
# cell, and the speed-up of the first of `names` over the fastest of the others.
function median(cell, contender,    n) {
    n = turns[cell, contender]
    return (sorted[cell, contender, int((n + 1) / 2)] + sorted[cell, contender, int(n / 2) + 1]) / 2
}

NF == 4 && $3 ~ /^[0-9]+$/ {
    cell = sprintf("%-15s%9d", $2, $3)
    if (!(cell in seen)) {
        seen[cell]
        cells[++count] = cell
    }
    for (i = ++turns[cell, $1]; i > 1 && sorted[cell, $1, i - 1] > $4 + 0; i--)
        sorted[cell, $1, i] = sorted[cell, $1, i - 1]
    sorted[cell, $1, i] = $4 + 0
}

END {
    contenders = split(names, name)
    printf "%-24s", "microseconds"
    for (i = 1; i <= contenders; i++)
        printf "%10s", name[i]
    print "  speed-up"
    for (row = 1; row <= count; row++) {
        cell = cells[row]
        fastest = median(cell, name[2])
        printf "%s", cell
        for (i = 1; i <= contenders; i++) {
            printf "%10.2f", median(cell, name[i])
            if (i > 1 && median(cell, name[i]) < fastest)
                fastest = median(cell, name[i])
        }
        ratio = fastest / median(cell, name[1])
        logs += log(ratio)
        printf "%10.2f\n", ratio
    }
    printf "geometric mean %.2f\n", exp(logs / count)
}
