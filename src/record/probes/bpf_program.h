/* The BPF programs that run at uprobes. Each is made for its sites, and has no loop. */
#ifndef RECORD_PROBES_BPF_PROGRAM_H
#define RECORD_PROBES_BPF_PROGRAM_H

#include <linux/bpf.h>

#include "record/probes/selection.h"

/* BPF_TRACE_UPROBE_MULTI, which older headers lack. */
#define ATTACH_TYPE_UPROBES 48

enum attachment {
	/* An event of the uprobe PMU for each site. */
	BY_EVENT,
	/* One link for many sites (Linux 6.10), which the kernel removes as fast as one event. */
	BY_LINK,
	ATTACHMENT_COUNT,
};

struct bpf_setting {
	/* The ring that takes a struct hit, and an array whose one word counts those it cannot. */
	int ring_fd, lost_fd;
	/* Programs may sleep (Linux 6.0), so they can read a page that is not yet in memory. */
	bool may_sleep;
	/* As btf_thread_pointer_offset() gives it. */
	uint32_t thread_pointer_offset;
	/* Our pid namespace; zeros for the first one. */
	uint64_t namespace_device, namespace_inode;
};

/* These return a descriptor or other result, or minus an errno. */
int bpf_command(enum bpf_cmd command, union bpf_attr *attr);
/* For a link, the cookie of each uprobe is its site's number. An event has one site. */
int bpf_load_catcher(const struct bpf_setting *setting, enum attachment attachment,
		     const struct probe_site *const *sites, size_t count);
/* It sends its thread a SIGSTOP, which no mask holds back, for the tracer to take. */
int bpf_load_stopper(enum attachment attachment);

#endif
