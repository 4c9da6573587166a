#include "etr.h"

#include "component.h"
#include "emulate/etm_encoder.h"
#include "emulate/funnel.h"
#include "qemu.h"

#define ETR_ADDRESS 0x0b010000

enum {
	RSZ = 0x004,
	STS = 0x00c,
	RRP = 0x014,
	RWP = 0x018,
	CTL = 0x020,
	RRPHI = 0x038,
	RWPHI = 0x03c,
	DBALO = 0x118,
	DBAHI = 0x11c,
	FFCR = 0x304,
};

#define STS_FULL (1 << 0)
#define STS_READY (1 << 2)
#define FFCR_FLUSH (1 << 6)
#define FFCR_STOP_ON_FLUSH (1 << 12)

/* All under the machine's lock. */
static struct component etr;
static bool is_capturing, has_wrapped;
static uint64_t base, capacity_bytes, written_to;
static uint8_t *frames;

static uint64_t read_register(UNUSED unsigned number, unsigned offset)
{
	uint64_t write_pointer = base + written_to;
	uint64_t read_pointer = has_wrapped ? write_pointer : base;

	switch (offset) {
	case STS:
		return (has_wrapped ? STS_FULL : 0) | (is_capturing ? 0 : STS_READY);
	case RWP:
		return (uint32_t)write_pointer;
	case RWPHI:
		return write_pointer >> 32;
	case RRP:
		return (uint32_t)read_pointer;
	case RRPHI:
		return read_pointer >> 32;
	default:
		return REGISTER(&etr, offset);
	}
}

static void write_register(UNUSED unsigned number, unsigned offset, uint64_t value)
{
	if (offset == FFCR && value & FFCR_FLUSH) {
		value &= ~FFCR_FLUSH;
		is_capturing &= !(value & FFCR_STOP_ON_FLUSH);
	} else if (offset == CTL && value & 1) {
		base = REGISTER(&etr, DBAHI) << 32 | REGISTER(&etr, DBALO);
		capacity_bytes = 4 * REGISTER(&etr, RSZ);
		written_to = 0;
		has_wrapped = false;
		is_capturing = capacity_bytes;
	} else if (offset == CTL) {
		is_capturing = false;
	}
	component_write(&etr, offset, value);
}

void etr_add(void)
{
	static const struct device device = { read_register, write_register };

	component_init(&etr, 0x001bb961);
	/* An ETR with a 64-bit bus, which may write to non-secure memory. */
	REGISTER(&etr, DEVID) = 0x340;
	REGISTER(&etr, AUTHSTATUS) = 3;
	frames = board_allocate(funnel_bound(ETM_SYNC_PERIOD_BYTES));
	machine_add_page(ETR_ADDRESS, &device, 0);
}

void etr_put(uint8_t trace_id, const uint8_t *bytes, size_t size_bytes)
{
	struct funnel_input input = { trace_id, bytes, size_bytes };
	bool was_locked = machine_lock();
	size_t framed_bytes = is_capturing ? funnel_format(frames, &input, 1) : 0;

	for (size_t done = 0; done < framed_bytes;) {
		size_t part = MIN(framed_bytes - done, capacity_bytes - written_to);

		machine_write_physical(base + written_to, frames + done, part);
		done += part;
		written_to = (written_to + part) % capacity_bytes;
		has_wrapped |= !written_to;
	}
	machine_unlock(was_locked);
}
