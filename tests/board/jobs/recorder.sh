# shellcheck shell=sh
# What our recorder takes and refuses, from the drivers' own files.
# boards: etr
# program: busy.c -no-pie -pthread
devices=/sys/bus/coresight/devices

step doctor sightline doctor --format json
step strobed sightline record -N -o strobed.data --per-thread -e cs_etm/autofdo,preset=1/u -- \
	busy 1 20000
step tracepoint sightline record -N -o tracepoint.data \
	-e cs_etm//u,syscalls:sys_enter_clock_nanosleep:u -- busy 1 100 7
step action sightline record -N -o action.data -e cs_etm/aux-action=start-paused/u \
	-e syscalls:sys_enter_read/aux-action=resume/ -- true
step second sightline record -N -o first.data -C 0 -- \
	taskset 2 sightline record -N -o second.data -C 1 -- true

echo 1 >$devices/tmc_etr0/enable_sink
echo 1 >$devices/etm0/enable_source
step held sightline record -N -o held.data -- true
step held-doctor sightline doctor --format json
echo 0 >$devices/etm0/enable_source
echo 0 >$devices/tmc_etr0/enable_sink
