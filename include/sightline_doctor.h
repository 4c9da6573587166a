/* libsightline: can this machine trace, and if not, what has to change? */
#ifndef SIGHTLINE_DOCTOR_H
#define SIGHTLINE_DOCTOR_H

#include "sightline.h"

#ifdef __cplusplus
extern "C" {
#endif

enum sl_severity {
	SL_SEVERITY_OK,
	/* Worth knowing; it stops nothing by itself. */
	SL_SEVERITY_NOTE,
	/* Recording works, with a limit. */
	SL_SEVERITY_WARNING,
	/* A way of recording does not work. */
	SL_SEVERITY_PROBLEM,
};

struct sl_finding {
	/* Stable names, such as "coresight" and "no_sink". */
	const char *topic, *name;
	enum sl_severity severity;
	const char *message;
	/* NULL only with SL_SEVERITY_OK. */
	const char *fix;
};

/* An online CPU that has a trace unit. */
struct sl_traced_cpu {
	int32_t cpu;
	const char *unit, *protocol;
	/* The event terms that it can honour, such as "cycacc, timestamp". */
	const char *features;
	uint32_t filter_ranges;
	/* The best sink that it reaches, and the way there; both NULL if there is none. */
	const char *sink, *path;
};

/* A way of recording. */
struct sl_method {
	/* "coresight", "spe", "uprobes", "emulator" or "system_emulator". */
	const char *name;
	/* Whether the caller can use it now, as far as reading can tell. */
	bool works;
	const char *command;
};

struct sl_diagnosis {
	const struct sl_method *const *methods;
	size_t method_count;
	const struct sl_finding *const *findings;
	size_t finding_count;
	const struct sl_traced_cpu *const *cpus;
	size_t cpu_count;
};

struct sl_diagnosis_options {
	size_t size;
	/* A folder that stands for / when /sys, /proc and /boot are read. */
	const char *system_root;
};

/* Changes nothing. The one program that it runs is the emulator, to ask its version. */
SL_API struct sl_error *sl_diagnosis_create(const struct sl_diagnosis_options *options,
					    struct sl_diagnosis **ret);
SL_API void sl_diagnosis_destroy(struct sl_diagnosis *diagnosis);

#ifdef __cplusplus
}
#endif

#endif
