/* Examining a machine: what the checks share. */
#ifndef RECORD_DOCTOR_DOCTOR_H
#define RECORD_DOCTOR_DOCTOR_H

#include "record/doctor/host.h"
#include "sightline_doctor.h"

/* Start from zeros. */
struct doctor {
	const char *root;
	struct doctor_host host;
	VEC(struct sl_method) methods;
	VEC(struct sl_finding) findings;
	VEC(struct sl_traced_cpu) cpus;
	/* Of the findings that come next. */
	const char *topic;
	struct arena arena;
	/* The checks go on regardless, and doctor_examine() fails at the end. */
	bool out_of_memory;
};

/* @root stands before /sys and /proc: "" for this machine. Deinitialise even after a failure. */
struct sl_error *doctor_examine(struct doctor *doctor, const char *root);
void doctor_deinit(struct doctor *doctor);

/* The rest is for the checks. */

/* @text; or, if it is NULL, "" and a note that memory ran out. */
const char *doctor_text(struct doctor *doctor, const char *text);
#define SAY(doctor, ...) doctor_text(doctor, arena_format(&(doctor)->arena, __VA_ARGS__))

void doctor_find(struct doctor *doctor, enum sl_severity severity, const char *name,
		 const char *message, const char *fix);

struct driver {
	/* Without CONFIG_, and as under /sys/module. */
	const char *option, *module;
};

/* How to get those of @drivers that are not in the kernel; NULL if all are. It ends with zeros. */
const char *doctor_driver_fix(struct doctor *doctor, const struct driver *drivers);
/* Reports page-table isolation as why @device has no driver, if it is or may be on. */
bool doctor_blame_kpti(struct doctor *doctor, const char *device);

/* What the caller may do. */
struct rights {
	bool opens_events, is_admin;
};

struct rights doctor_check_permissions(struct doctor *doctor);
/* Whether some CPU can be traced, given the right to. */
bool doctor_check_coresight(struct doctor *doctor);

#endif
