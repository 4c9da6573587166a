# shellcheck shell=sh
# The recorder's buffers, targets, filters and side band.
# boards: trbe-6.1
# program: played.c
# program: played.c -shared -DLIBRARY => libplayed.so
# module: binfmt_misc
# module: crc7
# module: crc-itu-t

record() {
	name=$1
	shift
	step "$name" sightline record -N -o "$name.data" "$@"
}

LD_LIBRARY_PATH=$(dirname "$(which played)")
export LD_LIBRARY_PATH

record plain -- played cpu=0 first=100 cpu=1 second=7x3 third=20 fork first=5
record thread --per-thread -- played cpu=0 first=100 cpu=1 second=7
record truncated -m,16K -- played stop_parent first=10 second=90000 continue_parent sleep=1000 \
	third=20
step snapshot taskset 1 sightline record -N -o snapshot.data -S -m,64K -- \
	played first=400x400 second=10 snapshot first=400x400 third=30

steps="first=10 second=20 third=30 first=40"
# shellcheck disable=SC2086
{
	record function --filter "filter second @ $(which played)" -- played $steps
	record library --filter "filter * @ $LD_LIBRARY_PATH/libplayed.so" -- played fork $steps
	record start --filter "start second @ $(which played), stop first @ $(which played)" \
		--per-thread -- played $steps
	record moves --filter "start second @ $(which played)" -- played cpu=0 second=20 cpu=1 third=30
}
record jit -- played anonymous=5 first=1 sleep=1000
record uncaptured --no-capture -- played anonymous=5 first=1
record cpu -C 1 -e cs_etm//u,page-faults:u -- played cpu=1 first=12

# The module stays until the recorder has woken.
cat >/tmp/use-module <<'END'
insmod binfmt_misc.ko
sleep 1
mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
taskset 2 cat /proc/sys/fs/binfmt_misc/status
umount /proc/sys/fs/binfmt_misc
rmmod binfmt_misc
END
step kernel taskset 1 sightline record -N -o kernel.data -C 1 -e cs_etm//k -- sh -e /tmp/use-module
insmod crc7.ko
record in_kernel -e cs_etm//k --filter 'filter __arm64_sys_delete_module' -- \
	sh -c "rmmod crc7; insmod crc-itu-t.ko"

mkdir /tmp/full
mount -t tmpfs -o size=64k none /tmp/full
echo earlier >/tmp/full/perf.data
step full sightline record -o /tmp/full/perf.data -- played first=9000x100
grep -r '' /tmp/full >full.left

mkdir -p /tmp/cpu0/cpuidle/state1
echo cpu-sleep >/tmp/cpu0/cpuidle/state1/name
echo 250 >/tmp/cpu0/cpuidle/state1/latency
mount --bind /tmp/cpu0 /sys/devices/system/cpu/cpu0
limit='od -An -td4 -N4 /dev/cpu_dma_latency'
$limit >latency.before
record killed -- sh -c "$limit; env >env; kill -9 \$PPID"
$limit >latency.after
umount /sys/devices/system/cpu/cpu0
