/* Boiling a stretch of common packets down to runs of atoms, each after one other packet. */
#ifndef DECODE_ETM_SCANNER_H
#define DECODE_ETM_SCANNER_H

#include "decode/etm/address_forms.h"
#include "decode/etm/packet.h"

#define BATCH_MAX_RUNS 2048
#define BATCH_MAX_BYTES 32768
/* Room for a vector's worth past the end. */
#define BATCH_SIZE (BATCH_MAX_RUNS + 64)
/* A longer run is cut between two packets. */
#define RUN_MAX_ATOMS 31

/* The arrays are by run. The first has no packet, and may have no atoms. */
struct batch {
	const uint8_t *bytes;
	size_t run_count;
	unsigned timestamps;
	/* The bits below the highest set one, oldest in bit 0. */
	uint32_t atoms[BATCH_SIZE];
	/* Of its first packet, from @bytes. After the last run's comes that of the end. */
	uint16_t offsets[BATCH_SIZE];
	/* An enum form. */
	uint8_t forms[BATCH_SIZE];
};

/* What a packet's size depends on, and whether it may be left out. An unknown one has 0. */
enum packet_shape {
	SHAPE_FIXED_BYTES = 0x0f,
	SHAPE_TIMESTAMP = 0x10,
	/* Fields of seven bits a byte follow. */
	SHAPE_SECOND_FIELD = 0x20,
	SHAPE_FIELD = 0x40,
	SHAPE_MARKER = 0x80,
};

/* Beside SHAPE_TIMESTAMP among what is to be left out: only those with a single byte. */
#define ONLY_SLIGHT 0x100

enum scanner_kind {
	SCANNER_PORTABLE,
	SCANNER_VECTOR,
	SCANNER_WIDE_VECTOR,
};

struct scanner {
	enum scanner_kind kind;
	bool speculates, cycles_commit;
	/* By header. */
	uint8_t forms[256], shapes[256];
	/* By header, for the loop in scanner.c: its atoms in the top bits, their count and a flag.
	 */
	uint64_t actions[256];
	/* By the low six bits of an atom header: its count, and its last eight atoms, inverted. */
	uint8_t atom_counts[64], last_atoms[64];
};

/* @most is the widest kind that it may be. */
void scanner_init(struct scanner *scanner, const struct etm_config *config, enum scanner_kind most);
/*
 * Leaves out the packets that have any of the shapes in @drops: SHAPE_TIMESTAMP and SHAPE_MARKER.
 * No packet of the batch begins in the last ADDRESS_MAX_BYTES, of which there are more.
 */
void scanner_scan(const struct scanner *scanner, const uint8_t *bytes, size_t size_bytes,
		  unsigned drops, struct batch *ret);
/* The same, for SCANNER_WIDE_VECTOR. */
void scanner_scan_wide(const struct scanner *scanner, const uint8_t *bytes, size_t size_bytes,
		       unsigned drops, struct batch *ret);

static inline bool scanner_knows(const struct scanner *scanner, uint8_t header)
{
	return scanner->forms[header] != FORM_UNKNOWN;
}

#endif
