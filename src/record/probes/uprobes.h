/*
 * Catching hits in the kernel: a uprobe for each site and process, whose BPF
 * program writes to one ring. All of it hangs on descriptors, so none outlives us.
 */
#ifndef RECORD_PROBES_UPROBES_H
#define RECORD_PROBES_UPROBES_H

#include <pthread.h>

#include "record/probes/bpf_program.h"
#include "record/probes/hit_file.h"

#define EVERY_PROCESS (-1)
#define CLOSERS_MAX 16

typedef VEC(int) descriptor_list;

/* All zeros has not been opened. */
struct uprobes {
	struct pmu pmu;
	struct bpf_setting setting;
	bool has_links;
	int stoppers[ATTACHMENT_COUNT];
	/* By the number of their first site; 0 until they are needed. */
	descriptor_list catchers[ATTACHMENT_COUNT];
	/* The maps and programs. */
	descriptor_list owned;

	/* The page that we write, and the kernel's page with the ring behind it twice. */
	uint64_t *consumed;
	const uint64_t *produced;
	size_t ring_bytes;
	uint64_t lost;

	/* Closing a uprobe takes the kernel long, so threads do it for those sent here. */
	int closer_pipe[2];
	pthread_t closers[CLOSERS_MAX];
	unsigned closer_count;
};

/* Returns 0, or the errno that says why uprobes cannot be used. Deinitialise either way. */
int uprobes_open(struct uprobes *uprobes, uint64_t ring_bytes);
void uprobes_deinit(struct uprobes *uprobes);

/* These append to @attached. They probe the memory of thread @tid for as long as that lives. */
struct sl_error *uprobes_attach_sites(struct uprobes *uprobes, const struct probe_file *file,
				      pid_t tid, descriptor_list *attached);
struct sl_error *uprobes_attach_hook(struct uprobes *uprobes, const struct probe_file *file,
				     pid_t tid, descriptor_list *attached);
/* These empty @attached. After the first, none of them is still running. */
void uprobes_detach(descriptor_list *attached);
void uprobes_detach_later(struct uprobes *uprobes, descriptor_list *attached);

/* Moves what is in the ring to @file. False if it had to stop at a hit that is unfinished. */
bool uprobes_drain(struct uprobes *uprobes, struct hit_file *file);

#endif
