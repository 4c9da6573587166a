/* libsightline: decoding trace that is in memory, with code that the caller supplies. */
#ifndef SIGHTLINE_MEMORY_H
#define SIGHTLINE_MEMORY_H

#include "sightline.h"

#ifdef __cplusplus
extern "C" {
#endif

enum sl_framing {
	/* The bytes of one trace unit, as from a TRBE or a sink whose formatter is off. */
	SL_FRAMING_RAW,
	/* 16-byte formatter frames, the first at byte 0, as from an ETB, ETF or ETR. */
	SL_FRAMING_FRAMES,
	/* Frames with the synchronisation packets of a trace port, from any byte on. */
	SL_FRAMING_PORT,
};

/* Addresses that may hold code. It is the same for every unit, context and moment. */
struct sl_region {
	/* sizeof(struct sl_region), in every element of an array. */
	size_t size;
	/* What results call its dso, by default "[0xADDRESS]". No two may have the same. */
	const char *name;
	/* From 1 byte to 4 GiB. */
	uint64_t address, size_bytes;
	/* Its contents, or NULL to have them read. */
	const void *bytes;
};

struct sl_memory {
	size_t size;
	/* Oldest byte first, at any alignment. */
	const void *trace;
	size_t trace_bytes;
	enum sl_framing framing;
	/*
	 * The registers of each trace unit, such as "TRCCONFIGR=0x1,TRCIDR0=0x28000ea1,...". In
	 * frames each needs its trace id too. Results give a unit's place in this list as its cpu.
	 */
	const char *const *units;
	size_t unit_count;
	/* Where regions overlap, the first counts. */
	const struct sl_region *regions;
	size_t region_count;
	/*
	 * Copies a region to @buffer, and returns how many of its first bytes it could read; the
	 * rest is a gap. It is called once for a region without bytes, when a result first needs
	 * it. Calls never overlap, but come from any thread unless the option @threads is 1. It
	 * must not use the recording.
	 */
	size_t (*read_code)(void *context, uint64_t address, void *buffer, size_t size_bytes);
	void *context;
};

/*
 * As sl_recording_open() of a sink dump, so @options may name ELF files for more code and
 * its names. The trace and the regions' bytes are not copied: they must stay unchanged, and
 * @read_code usable, until the recording is closed. Such a recording cannot be archived.
 */
SL_API struct sl_error *sl_recording_open_memory(const struct sl_memory *memory,
						 const struct sl_recording_options *options,
						 struct sl_recording **ret);

#ifdef __cplusplus
}
#endif

#endif
