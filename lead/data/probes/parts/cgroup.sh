# shellcheck shell=sh disable=SC2016

# cgroup_memory PID: "USED LIMIT PATH" for each limit on a process, leaving out cache that can be dropped.
cgroup_memory() {
    awk -F: '
    function value(file,    line) { getline line < file; close(file); return line + 0 }
    $1 == 0 || $2 ~ /(^|,)memory(,|$)/ {
        old = $1 != 0
        path = substr($0, length($1 $2) + 3)
        do {
            dir = "/sys/fs/cgroup" (old ? "/memory" : "") path "/memory."
            limit = value(dir (old ? "limit_in_bytes" : "max"))
            if (limit <= 0 || limit > 1e18) continue
            used = value(dir (old ? "usage_in_bytes" : "current"))
            while ((getline line < (dir "stat")) > 0)
                if (line ~ (old ? "^total_(in)?active_file " : "^((in)?active_file|slab_reclaimable) "))
                    used -= substr(line, index(line, " "))
            printf "%.0f %.0f %s\n", (used < 0 ? 0 : used), limit, path
        } while (sub(/\/[^\/]*$/, "", path))
    }' "/proc/$1/cgroup"
}
