#include "resources.h"

enum {
	TRCTSCTLR = 0x030,
	TRCVIIECTLR = 0x084,
	TRCVISSCTLR = 0x088,
	TRCCNTRLDVR0 = 0x140,
	TRCCNTCTLR0 = 0x150,
	TRCCNTVR0 = 0x160,
	TRCRSCTLR0 = 0x200,
	TRCACVR0 = 0x400,
	TRCACATR0 = 0x480,
};

#define COUNTERS 2
#define COMPARATORS 8
#define EVENT_ALWAYS 1
#define EVENT_OF_PAIR 0x80
#define GROUP_COUNTERS 2
#define VICTLR_STARTED (1 << 9)
#define COUNTER_RELOADS_ITSELF (1 << 16)

/* Of all resources, only the counters are modelled. @at_zero has a bit for each. */
static bool is_selected(const struct component *unit, unsigned selector, unsigned at_zero)
{
	uint64_t control = REGISTER(unit, TRCRSCTLR0 + 4 * selector);

	if (selector <= EVENT_ALWAYS)
		return selector;
	return (bit_field(control, 19, 16) == GROUP_COUNTERS && control & at_zero) !=
	       bit_field(control, 20, 20);
}

static bool occurs(const struct component *unit, uint8_t event, unsigned at_zero)
{
	if (!(event & EVENT_OF_PAIR))
		return is_selected(unit, event & 0x1f, at_zero);
	unsigned first = 2 * (event & 0xf);

	return (is_selected(unit, first, at_zero) && is_selected(unit, first + 1, at_zero)) !=
	       bit_field(REGISTER(unit, TRCRSCTLR0 + 4 * first), 21, 21);
}

/* Those that do not reload themselves stay at zero. */
static unsigned resting_counters(const struct component *unit)
{
	unsigned at_zero = 0;

	for (unsigned i = 0; i < COUNTERS; i++) {
		if (!REGISTER(unit, TRCCNTVR0 + 4 * i) &&
		    !(REGISTER(unit, TRCCNTCTLR0 + 4 * i) & COUNTER_RELOADS_ITSELF))
			at_zero |= 1U << i;
	}
	return at_zero;
}

/* For one cycle, in which the counters in @pulses pass zero. Returns all that are at zero. */
static unsigned step_other_counters(struct component *unit, unsigned pulses)
{
	unsigned at_zero = pulses | resting_counters(unit);

	for (unsigned i = 0; i < COUNTERS; i++) {
		uint64_t control = REGISTER(unit, TRCCNTCTLR0 + 4 * i);
		uint64_t *value = &REGISTER(unit, TRCCNTVR0 + 4 * i);

		if (control & COUNTER_RELOADS_ITSELF)
			continue;
		if (occurs(unit, control >> 8, at_zero))
			*value = REGISTER(unit, TRCCNTRLDVR0 + 4 * i);
		else if (*value && occurs(unit, control, at_zero))
			--*value;
	}
	return at_zero;
}

/*
 * A counter that reloads itself counts cycles, and any other counts its passes through zero. That
 * is how the driver uses them, for timestamps and for strobing. One pass is seen in a stretch.
 */
bool resources_count(struct component *unit, unsigned cycles)
{
	unsigned pulses = 0;

	for (unsigned i = 0; i < COUNTERS; i++) {
		uint64_t *value = &REGISTER(unit, TRCCNTVR0 + 4 * i);

		if (REGISTER(unit, TRCCNTCTLR0 + 4 * i) != (COUNTER_RELOADS_ITSELF | EVENT_ALWAYS))
			continue;
		if (*value >= cycles) {
			*value -= cycles;
			continue;
		}
		uint32_t period = REGISTER(unit, TRCCNTRLDVR0 + 4 * i) + 1;

		*value = period - 1 - (uint32_t)(cycles - *value - 1) % period;
		pulses |= 1U << i;
	}
	return pulses && occurs(unit, REGISTER(unit, TRCTSCTLR), step_other_counters(unit, pulses));
}

bool resources_trace_all(const struct component *unit)
{
	uint64_t control = REGISTER(unit, TRCVICTLR);

	return (uint8_t)control == EVENT_ALWAYS && control & VICTLR_STARTED &&
	       !REGISTER(unit, TRCVIIECTLR) && !REGISTER(unit, TRCVISSCTLR);
}

bool resources_trace_level(const struct component *unit, unsigned level)
{
	return !(REGISTER(unit, TRCVICTLR) >> (20 + level) & 1);
}

/* Whether @address is at one of @comparators or, with @ranges, within one of those pairs. */
static bool matches(const struct component *unit, unsigned comparators, bool ranges,
		    uint64_t address, unsigned level)
{
	for (comparators &= (1U << (COMPARATORS >> ranges)) - 1; comparators;
	     comparators &= comparators - 1) {
		unsigned first = __builtin_ctz(comparators) << ranges;

		if (!(REGISTER(unit, TRCACATR0 + 8 * first) >> (12 + level) & 1) &&
		    address >= REGISTER(unit, TRCACVR0 + 8 * first) &&
		    address <= REGISTER(unit, TRCACVR0 + 8 * (first + ranges)))
			return true;
	}
	return false;
}

unsigned resources_first_traced(struct component *unit, const struct stretch *stretch,
				unsigned level)
{
	uint64_t ranges = REGISTER(unit, TRCVIIECTLR), points = REGISTER(unit, TRCVISSCTLR);
	uint64_t *control = &REGISTER(unit, TRCVICTLR);
	bool is_wanted = resources_trace_level(unit, level) &&
			 occurs(unit, *control, resting_counters(unit));
	unsigned first = NOWHERE;

	for (unsigned i = 0; i < stretch->count; i++) {
		uint64_t address = stretch->address + 4ULL * i;

		if (matches(unit, points, false, address, level))
			*control |= VICTLR_STARTED;
		if (first == NOWHERE && is_wanted && *control & VICTLR_STARTED &&
		    (!(uint8_t)ranges || matches(unit, ranges, true, address, level)) &&
		    !matches(unit, ranges >> 16, true, address, level))
			first = i;
		if (matches(unit, points >> 16, false, address, level))
			*control &= ~VICTLR_STARTED;
	}
	return first;
}
