/* Which probes are wanted, and their sites in the files that have been seen so far. */
#ifndef RECORD_PROBES_SELECTION_H
#define RECORD_PROBES_SELECTION_H

#include "os/proc_maps.h"
#include "record/hardware/plan.h"
#include "sdt/notes.h"

/* A tracepoint's id has 16 bits. */
#define SITES_MAX UINT16_MAX

#if defined(__aarch64__)
#define HOST_ARCH SDT_ARCH_ARM64
#define HOST_IP SDT_ARM64_PC
#elif defined(__x86_64__)
#define HOST_ARCH SDT_ARCH_X86_64
#define HOST_IP SDT_X86_64_IP
#else
#define HOST_ARCH SDT_ARCH_OTHER
#define HOST_IP 0
#endif

struct probe_site {
	/* Dense, from 0. */
	uint32_t number;
	const struct probe_file *file;
	/* Only of letters, digits and underscores. */
	const char *provider, *name;
	/* As in struct sdt_site. */
	uint64_t address, offset, semaphore, semaphore_offset;
	/* The kernel would look for the semaphore in the wrong place: see semaphores.h. */
	bool is_shadowed;
	uint8_t nop_bytes;
	/* Without their texts. */
	const struct sdt_operand *operands;
	unsigned operand_count;
	/* A bit for each argument that is to be read as a string. */
	uint32_t strings;
	/* The executable bytes around it, as file offsets. */
	uint64_t text_start, text_end;
};

struct probe_file {
	/* Dense, from 0. */
	uint32_t number;
	/* As the first process to map it names it. */
	const char *path;
	int fd;
	struct build_id build_id;
	/* By address. */
	VEC(const struct probe_site *) sites;
	/* In a dynamic loader: the empty function that it calls when libraries have changed. */
	uint64_t hook_offset;
};

/* sdt_PROVIDER:NAME[/string=N,.../][@FILE] */
struct pattern {
	const char *text, *provider, *name;
	uint32_t strings;
	/* NULL for any file. */
	const char *path;
	uint64_t device, inode;
	bool matched;
	/* Of the sites that have matched. */
	unsigned most_arguments;
};

/* Set @plan, and zero the rest. */
struct selection {
	const struct plan *plan;
	VEC(struct pattern) patterns;
	/* Those that have a wanted site or a hook. */
	VEC(struct probe_file *) files;
	struct map file_of_identity;
	uint32_t site_count;
	bool has_shadowed_site;
	/* Every probe that has been seen, as an event's name. */
	struct names seen;
	struct arena arena;
};

struct sl_error *selection_parse(struct selection *selection, const char *list);
/*
 * The file that opens as @path, and is to be called @name. @ret is NULL if it cannot
 * be read, or holds nothing of interest. A file that is unchanged gives the same object.
 */
struct sl_error *selection_file(struct selection *selection, const char *path, const char *name,
				const struct probe_file **ret);
/* An error, with the nearest names, if some pattern has matched nothing so far. */
struct sl_error *selection_check(const struct selection *selection);
void selection_deinit(struct selection *selection);

#endif
