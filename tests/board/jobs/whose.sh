# shellcheck shell=sh
# Stock perf, where the records do not plainly say what ran, or who ran it.
# boards: etr
# program: busy.c -no-pie -pthread

short_kallsyms
for round in 1 2; do
	step race$round perf record -N --no-bpf-event -o race$round.data -e cs_etm//u -- busy 2 3000 150
done
step no-ids perf record -N --no-bpf-event -o no-ids.data -e cs_etm/contextid=0/u -- \
	taskset 1 busy 3 6000 5
