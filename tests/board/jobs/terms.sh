# shellcheck shell=sh
# What else the driver can ask of a trace unit.
# boards: etr
# program: busy.c -static -pthread -Wl,-Ttext-segment=0x20000000 => static-busy

for terms in timestamp,cycacc,retstack branch_broadcast autofdo,preset=1; do
	step "${terms%%,*}" sightline record -N -o "${terms%%,*}.data" -e "cs_etm/$terms/u" \
		--per-thread -- static-busy 1 5000
done
