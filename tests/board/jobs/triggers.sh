# shellcheck shell=sh
# The flight recorder.
# boards: etr trbe
# program: flight.c -pthread
# program: flight.c -shared -DLIBRARY => libflight.so

record() {
	name=$1
	shift
	step "$name" sightline record -N -o "$name.data" "$@"
}

LD_LIBRARY_PATH=$(dirname "$(which flight)")
export LD_LIBRARY_PATH

# On one CPU there is one buffer, and parent and child do not meet the race in the ETR's driver.
record hits --trigger wanted --trigger late --trigger sdt_flight:plain -m,64K -- taskset 1 flight \
	block noise=30000 before=11 wanted=1 after=7 noise=30000 before=12 late=1 noise=30000 \
	before=13 probe after=5
record count --trigger wanted --trigger-count 3 -m,4M -- flight wanted=20000 before=9 crash
record threads --trigger wanted -m,1M -- flight threads=3
record child --trigger wanted -m,1M -- taskset 1 flight fork before=8 crash wanted=1

# It goes on once the recorder has attached, and again when that has left.
mkfifo /tmp/flight
taskset 1 flight wait=/tmp/go noise=30000 before=6 guarded after=2 wait=attached.status \
	semaphore >/tmp/flight &
exec 3</tmp/flight
read -r _ <&3
record attached --trigger sdt_flight:guarded -m,64K -p $! -- \
	sh -c 'echo go >/tmp/go; read -r _ <&3'
timeout 100 cat <&3 >attached.left
exec 3<&-
rm /tmp/flight /tmp/go
