/* What the parts of placement share. */
#ifndef PLACEMENT_PLACER_H
#define PLACEMENT_PLACER_H

#include "code/store.h"
#include "formats/console_log.h"
#include "formats/input.h"
#include "placement/fit.h"

#define KERNEL_SPACE_START ((uint64_t)1 << 63)

struct placer {
	struct recording *recording;
	struct code_store *store;
	const struct input_options *options;
	struct sightings sightings;
	/* Empty if there is none. Of its boots, @boot is the one that was traced. */
	struct console_log log;
	uint32_t boot;
	/* Its lines if it may be of the traced boot; otherwise none. */
	struct mapped_file kallsyms;
	struct lines own_kallsyms;
	/* Where the kernel's image was; zeros until that is known. */
	uint64_t image_start, image_end;
};

/* Each adds the maps, and facts that say how they were found. */
struct sl_error *place_kernel(struct placer *placer);
struct sl_error *place_modules(struct placer *placer);

/* For a sink dump with a fragment: an error if its first packets are noise. */
struct sl_error *check_framing(const struct recording *recording);

/* Maps @path, and unpacks it if it is compressed. It does not count as used. */
struct sl_error *placer_read(const struct placer *placer, const char *path,
			     struct mapped_file *ret);
struct sl_error *placer_add_kernel_map(const struct placer *placer, struct map_event map);

#endif
