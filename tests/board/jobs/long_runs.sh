# shellcheck shell=sh
# Trace that is many times the buffer, also on a fast host, whose timestamps are shorter.
# boards: etr trbe
# program: busy.c -no-pie -pthread
# program: busy.c -no-pie -pthread -DSLOW => slow-busy

step alone sightline record -N -o alone.data -m,2M -- slow-busy 1 1120000
step pair sightline record -N -o pair.data -m,2M -- slow-busy 2 345000

mkfifo /tmp/started
BUSY_WAITS=1 slow-busy 1 460000 >/tmp/started &
exec 3</tmp/started
read -r pid <&3
# The recorder is traced too, and its start alone may fill a megabyte.
step all sightline record -N -o all.data -m,4M -a -- sh -c "kill -USR1 $pid; cat <&3"
rm /tmp/started

# The recorder is stopped until the buffer has long been full.
# shellcheck disable=SC2016
step stalled sightline record -N -o stalled.data -m,512K -- sh -c \
	'kill -STOP $PPID; taskset 2 busy 1 40000; kill -CONT $PPID; exec taskset 2 busy 1 40000 20'
step limited sightline record -N -o limited.data --max-size 300K -m,1M -- busy 1 2000000000
step unfollowed sightline record -N -o unfollowed.data --per-thread -- busy 3 100
