/* Boiling a stretch of common packets down to runs of atoms, each after one other packet. */
#ifndef ETM_SCANNER_H
#define ETM_SCANNER_H

#include "etm/packet.h"

#define BATCH_MAX_RUNS 1024
#define BATCH_MAX_BYTES 32768
/* The scanner cuts a longer run. Cancels may make one a little longer, up to the second. */
#define RUN_SCANNED_ATOMS 48
#define RUN_MAX_ATOMS 56
#define RUN_MAX_SPECULATIVE UINT16_MAX

/* The packet that a run begins with. */
enum run_kind {
	RUN_ADDRESS,
	RUN_COMMIT,
	/* None: its atoms go on from those before. */
	RUN_ATOMS,
	/* A timestamp or a cycle count. */
	RUN_TIMING,
	RUN_CANCEL,
	RUN_UNKNOWN,
};

struct run {
	/* The newest is the top bit as scanned, and the oldest bit 0 once resolved. */
	uint64_t atoms;
	/* Of its first packet, from the start of the batch. */
	uint16_t offset;
	uint8_t atom_count;
	/* The rest is filled in when it is resolved. */
	uint8_t kind : 7;
	/* A later packet cancels or turns an atom from before it. */
	bool is_crossed : 1;
	/* The newest of the batch's addresses, with its own. */
	uint16_t address;
	/* How many elements were speculative before its first packet. */
	uint16_t speculative;
};

struct batch {
	const uint8_t *bytes;
	/* The first run is a RUN_ATOMS, and may be empty. One more, after the last, has the end. */
	size_t run_count;
	struct run runs[BATCH_MAX_RUNS];
	unsigned timestamps;
};

struct scanner {
	bool vector, speculates, cycles_commit;
	/* By header: an enum run_kind; and all that the scanner's loop needs, in one word. */
	uint8_t kinds[256];
	uint64_t actions[256];
};

/* The packets that a scan is to leave out. */
struct scan_drops {
	bool timestamps, markers;
};

void scanner_init(struct scanner *scanner, const struct etm_config *config, bool vector);
/* No packet of the batch begins in the last ADDRESS_MAX_BYTES, of which there are more. */
void scanner_scan(const struct scanner *scanner, const uint8_t *bytes, size_t size_bytes,
		  struct scan_drops drops, struct batch *ret);

static inline bool scanner_knows(const struct scanner *scanner, uint8_t header)
{
	return scanner->kinds[header] != RUN_UNKNOWN;
}

#endif
