/*
 * In a perf.data a hit is the sample of a tracepoint in the group sdt_PROVIDER,
 * with fields arg1, arg2 and so on. Our recorder adds the fields named here.
 */
#ifndef SDT_HIT_FIELDS_H
#define SDT_HIT_FIELDS_H

#define SDT_GROUP_PREFIX "sdt_"

/* A mask: bit N - 1 is set if argN could not be fetched, and bit N + 15 if its string could not. */
#define SDT_FIELD_UNAVAILABLE SDT_FIELD_VERSIONED "1_unavailable"
#define SDT_UNAVAILABLE_STRINGS_AT 16
/* The version of what we add follows this. A reader refuses a version that it does not know. */
#define SDT_FIELD_VERSIONED "__sightline_v"

/* After argN: the string that it points to. */
#define SDT_FIELD_STRING_SUFFIX "_string"

#endif
