#include "record/hardware/etr_gauge.h"

#include "record/hardware/coresight.h"

#define STS_FULL 1
#define STS_STOPPED 4
#define AXICTL_SCATTER_GATHER 0x80
/*
 * An event may fill only the room that its AUX buffer had when it started, which is before we
 * have taken the previous load. So two loads must fit, and a quarter leaves time to be late.
 */
#define DUE_AT_ONE_IN 4
#define LOOKS_FOR_EACH_LOAD 2
#define LOOK_MAX_MS 20
#define BLIND_MAX_MS 100

static uint64_t read_register(const struct etr_gauge *gauge, const char *name)
{
	uint64_t value = 0;

	sysfs_number(&value, "%s" SYSFS_CORESIGHT "/%s/mgmt/%s", gauge->root, gauge->name, name);
	return value;
}

static uint64_t load_bytes(const struct etr_gauge *gauge)
{
	uint64_t size_bytes = gauge->size_bytes ? gauge->size_bytes : gauge->ring_bytes;

	return MIN(size_bytes, gauge->ring_bytes) / DUE_AT_ONE_IN;
}

/* We hear that it was emptied up to one wait late, so no shorter time is believed. */
static void note_rate(struct etr_gauge *gauge, uint64_t size_bytes, uint64_t time_ms)
{
	uint64_t taken_ms = MAX(time_ms - gauge->empty_ms, MAX(gauge->wait_ms, 1));

	gauge->peak_bytes_per_ms = MAX(gauge->peak_bytes_per_ms, size_bytes / taken_ms);
}

/* The waits start short and double, as the rate is not known at first. */
static void plan_look(struct etr_gauge *gauge, uint64_t time_ms)
{
	uint64_t load_ms = load_bytes(gauge) / (gauge->peak_bytes_per_ms + 1);
	uint64_t most_ms = gauge->is_scattered ? MIN(load_ms, BLIND_MAX_MS) :
						 MIN(load_ms / LOOKS_FOR_EACH_LOAD, LOOK_MAX_MS);

	gauge->wait_ms = MAX(MIN(2 * gauge->wait_ms, most_ms), 1);
	gauge->next_look_ms = time_ms + gauge->wait_ms;
}

static bool look(struct etr_gauge *gauge, uint64_t time_ms)
{
	uint64_t status = read_register(gauge, "sts");
	bool was_stopped = gauge->was_stopped;

	/* A CPU that starts while another copies finds it stopped, and the driver leaves it so. */
	gauge->was_stopped = status & STS_STOPPED;
	if (gauge->was_stopped)
		return was_stopped;
	if (!gauge->size_bytes) {
		gauge->size_bytes = 4 * read_register(gauge, "rsz");
		gauge->base = read_register(gauge, "dba");
		gauge->is_scattered = read_register(gauge, "axictl") & AXICTL_SCATTER_GATHER;
	}
	if (status & STS_FULL) {
		note_rate(gauge, gauge->size_bytes, time_ms);
		return true;
	}
	if (gauge->is_scattered)
		return true;
	uint64_t fill_bytes = MIN(read_register(gauge, "rwp") - gauge->base, gauge->size_bytes);

	note_rate(gauge, fill_bytes, time_ms);
	return fill_bytes >= load_bytes(gauge);
}

bool etr_gauge_is_due(struct etr_gauge *gauge, uint64_t time_ms)
{
	if (time_ms < gauge->next_look_ms)
		return false;
	bool is_due = look(gauge, time_ms);

	/* A wait that ends in emptying it is doubled then. */
	if (is_due)
		gauge->next_look_ms = time_ms + gauge->wait_ms;
	else
		plan_look(gauge, time_ms);
	return is_due;
}

void etr_gauge_note_empty(struct etr_gauge *gauge, uint64_t size_bytes, uint64_t time_ms)
{
	note_rate(gauge, size_bytes, time_ms);
	if (size_bytes || time_ms >= gauge->next_look_ms)
		plan_look(gauge, time_ms);
	gauge->empty_ms = time_ms;
	gauge->was_stopped = false;
}
