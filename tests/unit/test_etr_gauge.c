/* When an ETR is emptied, with files for its registers and a made-up clock. */
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "check.h"
#include "record/hardware/coresight.h"
#include "record/hardware/etr_gauge.h"

#define REGISTERS SYSFS_CORESIGHT "/etr/mgmt/"
#define RING_BYTES (16U << 20)
#define BASE 0x880000000
#define STS_STOPPED 4
#define AXICTL_FLAT 0xf3e
#define AXICTL_SCATTERED 0xfbe

static char root[32];

static void set(const char *name, uint64_t value)
{
	char path[PATH_MAX];

	(void)snprintf(path, sizeof(path), "%s" REGISTERS "%s", root, name);
	FILE *file = fopen(path, "w");

	CHECK(file && fprintf(file, "%#" PRIx64 "\n", value) > 0 && !fclose(file));
}

static struct etr_gauge make_etr(uint64_t size_bytes, uint64_t axictl)
{
	char path[PATH_MAX];

	(void)snprintf(root, sizeof(root), "/tmp/etr-XXXXXX");
	CHECK(mkdtemp(root));
	(void)snprintf(path, sizeof(path), "%s" REGISTERS, root);
	for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		CHECK(!mkdir(path, 0700));
	}
	set("rsz", size_bytes / 4);
	set("dba", BASE);
	set("rwp", BASE);
	set("axictl", axictl);
	set("sts", 0);
	return (struct etr_gauge){ .root = root, .name = "etr", .ring_bytes = RING_BYTES };
}

static void remove_etr(void)
{
	static const char *const names[] = { "rsz", "dba", "rwp", "axictl", "sts" };
	char path[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		(void)snprintf(path, sizeof(path), "%s" REGISTERS "%s", root, names[i]);
		CHECK(!unlink(path));
	}
	while (strcmp(path, root) != 0) {
		*strrchr(path, '/') = '\0';
		CHECK(!rmdir(path));
	}
}

/* Ten buffers' worth at a steady rate: two loads must always fit, and none is needlessly small. */
static void check_loads(uint64_t size_bytes, uint64_t axictl, uint64_t bytes_per_ms)
{
	struct etr_gauge gauge = make_etr(size_bytes, axictl);
	uint64_t empty_ms = 0, loads = 0;

	while (empty_ms * bytes_per_ms < 10 * size_bytes) {
		uint64_t time_ms = gauge.next_look_ms;
		uint64_t fill_bytes = (time_ms - empty_ms) * bytes_per_ms;

		CHECK(fill_bytes <= size_bytes / 2);
		/* Scattered pages lie anywhere. */
		set("rwp", axictl == AXICTL_FLAT ? BASE + fill_bytes : BASE + 64);
		if (!etr_gauge_is_due(&gauge, time_ms))
			continue;
		etr_gauge_note_empty(&gauge, fill_bytes, time_ms);
		empty_ms = time_ms;
		loads++;
	}
	CHECK(loads <= 60);
	remove_etr();
}

TEST(it_is_emptied_in_time_at_any_rate)
{
	for (uint64_t bytes_per_ms = 60000; bytes_per_ms < 2000000; bytes_per_ms *= 3) {
		check_loads(RING_BYTES, AXICTL_FLAT, bytes_per_ms);
		check_loads(RING_BYTES, AXICTL_SCATTERED, bytes_per_ms);
	}
}

TEST(a_buffer_that_is_smaller_than_was_asked_for)
{
	check_loads(1 << 20, AXICTL_FLAT, 100000);
}

TEST(one_that_stays_stopped_is_due)
{
	struct etr_gauge gauge = make_etr(RING_BYTES, AXICTL_FLAT);

	set("sts", STS_STOPPED);
	CHECK(!etr_gauge_is_due(&gauge, gauge.next_look_ms));
	etr_gauge_note_empty(&gauge, 64, gauge.next_look_ms);
	CHECK(!etr_gauge_is_due(&gauge, gauge.next_look_ms));
	CHECK(etr_gauge_is_due(&gauge, gauge.next_look_ms));
	remove_etr();
}

TEST(an_idle_one_is_seldom_looked_at)
{
	struct etr_gauge gauge = { .ring_bytes = RING_BYTES };
	unsigned looks = 0;

	for (; gauge.next_look_ms < 1000; looks++)
		etr_gauge_note_empty(&gauge, 0, gauge.next_look_ms);
	CHECK(looks < 60);
}
