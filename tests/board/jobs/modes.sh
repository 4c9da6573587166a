# shellcheck shell=sh
# Each mode of recording, by stock perf and by sightline; and the board's perf on our files.
# boards: etr trbe trbe-6.1
# program: busy.c -static -pthread -Wl,-Ttext-segment=0x20000000 => static-busy

# usage: record MODE ARGUMENT...
record() {
	name=$tool-$1
	shift
	[ "$tool" = sightline ] || set -- --no-bpf-event "$@"
	step "$name" "$tool" record -N -o "$name.data" "$@"
	[ "$tool" = perf ] || step "$name-read" perf script -i "$name.data" --itrace=i1000i -F tid
}

short_kallsyms
for tool in perf sightline; do
	record per-cpu -e cs_etm//u -- static-busy 2 300 10
	record per-thread -e cs_etm//u --per-thread -- static-busy 1 300
	record all -e cs_etm//u -a -- static-busy 2 300

	mkfifo /tmp/ready
	BUSY_WAITS=1 static-busy 2 300 >/tmp/ready &
	exec 3</tmp/ready
	read -r pid <&3
	# Its end of the pipe closes when it exits.
	record attached -e cs_etm//u -p "$pid" -- sh -c "kill -USR1 $pid; cat <&3"
	rm /tmp/ready

	# sightline always takes a snapshot at the end.
	[ $tool = perf ] && snapshot=-Se || snapshot=-S
	record snapshot -e cs_etm//u "$snapshot" -m,16K -- static-busy 1 1500
	record filtered -e cs_etm//u --filter "filter first @ $(which static-busy)" -- static-busy 1 300
	record kcore -e cs_etm//k --kcore --per-thread -- static-busy 1 10
done
record moved -e cs_etm//u --per-thread -- taskset 1 taskset 2 static-busy 1 300
