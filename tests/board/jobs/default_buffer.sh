# shellcheck shell=sh
# Trace that is ten times the default buffer, with default options.
# boards: etr trbe
# on request: it takes a minute for each board
# program: busy.c -no-pie -pthread

step alone sightline record -N -o alone.data -- busy 1 8000000
