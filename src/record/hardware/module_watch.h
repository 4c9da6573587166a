/* Hearing at once, and with its time, of each module that comes or goes: two tracepoints do it. */
#ifndef RECORD_HARDWARE_MODULE_WATCH_H
#define RECORD_HARDWARE_MODULE_WATCH_H

#include "os/sysfs.h"
#include "record/hardware/ring.h"

#define MODULE_NAME_BYTES 64

/* A load is told when the text is final and none of it has run; an unload, before it is freed. */
struct module_news {
	char name[MODULE_NAME_BYTES];
	uint64_t time_ns;
	bool is_load;
};

/* All zeros hears nothing. */
struct module_watch {
	/* One for each CPU. Its descriptor becomes readable when there is news. */
	VEC(struct live_ring) rings;
	VEC(int) fds;
	uint64_t load_id;
	/* In the order of time. The caller removes what it has dealt with. */
	VEC(struct module_news) news;
	bool out_of_memory;
};

/* It stays without rings if the kernel has no tracepoints, or we may not use them. */
void module_watch_open(struct module_watch *watch, const struct cpu_set *online);
/* Adds to @news. */
void module_watch_read(struct module_watch *watch);
void module_watch_deinit(struct module_watch *watch);

#endif
