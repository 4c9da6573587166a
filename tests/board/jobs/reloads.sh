# shellcheck shell=sh
# One module in three builds, of which the first is loaded before the recording starts.
# boards: trbe-6.1
# built: old.ko rebuilt.c -DWORK=work_old -DROUNDS=100
# built: new.ko rebuilt.c -DWORK=work_new -DROUNDS=200
# built: last.ko rebuilt.c -DWORK=work_last -DROUNDS=300

cat >reload <<'END'
for next in new last; do
	read -r _ </sys/module/rebuilt/parameters/run
	rmmod rebuilt
	insmod $next.ko
	# The load has woken the recorder, which is slow here. It sleeps again once it has the module.
	until sleep 0.3 && read -r _ _ state _ </proc/$PPID/stat && [ $state = S ]; do :; done
done
read -r _ </sys/module/rebuilt/parameters/run
rmmod rebuilt
END
insmod old.ko
step reload sightline record -N -o reload.data -e cs_etm//k -- sh reload
rm ./*.ko
