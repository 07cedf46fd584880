# Functions that compare the results of examples. Sourced by the checks.

# Prints the numbers of a command's "result:" line, and the rest of its output to standard error.
result() {
  local output
  output=$(timeout 180 "$@") || return
  echo "$output" | tail -n 2 >&2
  echo "$output" | sed -n 's/.*result://p' | grep -oE -- '-?[0-9]+\.[0-9]+' | paste -sd ' '
}

# usage: agrees TOLERANCE EXPECTED COMMAND...
agrees() {
  local actual
  actual=$(result "${@:3}")
  awk -v tolerance="$1" -v expected="$2" -v actual="$actual" 'BEGIN {
    count = split(expected, e)
    if (count == 0 || count != split(actual, a)) exit 1
    for (i = 1; i <= count; i++) if (a[i] - e[i] > tolerance || e[i] - a[i] > tolerance) exit 1
  }' || {
    echo "${*:3} gave '$actual', but one rank gave '$2' (tolerance $1)" >&2
    exit 1
  }
}

# usage: learnt "LOSS ACCURACY" LEAST_ACCURACY
learnt() {
  awk -v least="$2" '{ exit !($2 >= least) }' <<<"$1" || {
    echo "loss and accuracy are $1, but the accuracy must reach $2" >&2
    exit 1
  }
}
