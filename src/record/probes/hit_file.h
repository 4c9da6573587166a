/*
 * Writing hits to a perf.data, as the samples of one tracepoint for each site. The
 * records that name threads and mappings are made from the hits themselves.
 */
#ifndef RECORD_PROBES_HIT_FILE_H
#define RECORD_PROBES_HIT_FILE_H

#include <pthread.h>

#include "record/probes/hit.h"

/* Initialise @lock, and zero the rest. */
struct hit_file {
	/* Hold it for any call while two threads may use the file. */
	pthread_mutex_t lock;
	struct perf_writer writer;
	/* By number. */
	VEC(const struct probe_site *) sites;
	/* What the file has told of each thread: its name, and where each piece of code is. */
	struct map told;
	VEC(uint64_t) told_values;
	/* Of the latest hit. */
	struct record_origin origin;
	uint64_t hits, lost;
};

struct sl_error *hit_file_open(struct hit_file *file, const char *path);
/* Call it for every file of a selection, in order, before any hit in that file. */
void hit_file_add_sites(struct hit_file *file, const struct probe_file *source);
void hit_file_add(struct hit_file *file, const struct hit *hit);
void hit_file_add_lost(struct hit_file *file, uint64_t count);
/* There must be a site. */
struct sl_error *hit_file_finish(struct hit_file *file);
void hit_file_deinit(struct hit_file *file);

#endif
