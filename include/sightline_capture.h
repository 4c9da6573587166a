/* libsightline: what else may be known of a sink dump or a snapshot directory. */
#ifndef SIGHTLINE_CAPTURE_H
#define SIGHTLINE_CAPTURE_H

#include "sightline.h"

#ifdef __cplusplus
extern "C" {
#endif

struct sl_capture_options {
	size_t size;
	/*
	 * A file with what the traced kernel printed. It gives the kernel's offset, the names of
	 * tasks and the places of modules, and needs the option @vmlinux.
	 */
	const char *console_log;
	/*
	 * Of a sink dump: "raw", "frames", "frames@N" if the first is at byte N, "tpiu" or
	 * "dstream". NULL finds it from the bytes.
	 */
	const char *framing;
};

/* As sl_recording_open(), which is the same with no @capture. */
SL_API struct sl_error *sl_recording_open_capture(const char *path,
						  const struct sl_recording_options *options,
						  const struct sl_capture_options *capture,
						  struct sl_recording **ret);
/* Whether it is one of those two, or trace in memory: no recorder made it. */
SL_API bool sl_recording_is_capture(const struct sl_recording *recording);

#ifdef __cplusplus
}
#endif

#endif
