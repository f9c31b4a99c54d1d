# Prints each pass's nanoseconds over some logs: awk -f slowest-passes.awk passtat-out/*.log | sort -rn
$1 == "Pass" {
    for (i = 3; i <= NF; i++) {
        split($i, pair, ":")
        value[pair[1]] = pair[2]
    }
    total[value["name"]] += value["Time[ns]"]
}

END {
    for (name in total) printf "%.0f %s\n", total[name], name
}
