# shellcheck shell=sh
# Data addresses from SPE, and the hits of SDT probes.
# boards: trbe trbe-6.1
# program: members.c -pthread -DROUNDS=50000 -DPINNED
# program: probe_values.c

short_kallsyms
event=arm_spe/load_filter,store_filter,jitter,ts_enable/u
step perf-spe perf record -N --no-bpf-event -o perf-spe.data -e $event -c 256 -- members
step sightline-spe sightline record -N -o sightline-spe.data -e $event -c 256 -- members
step sightline-spe-read perf script -i sightline-spe.data --itrace=M -F addr

step sightline-probes sightline record -N -o sightline-probes.data -e 'sdt_values:*' -- probe_values
sightline probes --definitions "$(which probe_values)" | grep -E '/(n12|narrow|globals) ' \
	>/sys/kernel/tracing/uprobe_events
step perf-probes perf record -N --no-bpf-event -o perf-probes.data -e 'sdt_values:*' -- probe_values
: >/sys/kernel/tracing/uprobe_events
step traced-probes sightline record -N -o traced-probes.data -- probe_values
