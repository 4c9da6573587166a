# boards: etr trbe trbe-6.1
# program: busy.c -no-pie -pthread
step perf perf record -N -o perf.data -e cs_etm//u -- busy 2 20000
step ours sightline record -N -o ours.data -- busy 2 20000
[ "$BOARD" = etr ] || step spe perf record -N -o spe.data -e arm_spe//u -- busy 2 20000
