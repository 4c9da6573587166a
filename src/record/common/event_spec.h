/* An event in perf's syntax, PMU/TERM,TERM=VALUE,@SINK/MODIFIERS, before any meaning is given. */
#ifndef RECORD_COMMON_EVENT_SPEC_H
#define RECORD_COMMON_EVENT_SPEC_H

#include "base/error.h"

#define EVENT_NAME_BYTES 64
#define EVENT_TERMS_MAX 32

/* The values of the term aux-action, as the kernel numbers them. */
enum aux_action {
	AUX_START_PAUSED = 1,
	AUX_PAUSE = 2,
	AUX_RESUME = 4,
};

struct event_term {
	char name[EVENT_NAME_BYTES];
	/* 1 if none was given. */
	uint64_t value;
	bool has_value;
};

struct event_spec {
	char pmu[EVENT_NAME_BYTES];
	/* Empty if none was named. */
	char sink[EVENT_NAME_BYTES];
	struct event_term terms[EVENT_TERMS_MAX];
	unsigned term_count;
	/* The modifiers u and k. With neither, the recorder chooses. */
	bool user, kernel;
};

struct sl_error *event_spec_parse(const char *text, struct event_spec *ret);
const char *aux_action_name(enum aux_action action);
/* All of @text as an unsigned number, decimal or with 0x. */
bool parse_number(const char *text, uint64_t *ret);

#endif
