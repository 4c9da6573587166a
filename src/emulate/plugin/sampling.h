/* Which accesses the modelled SPE unit samples. The plugin of an emulated system shares it. */
#ifndef EMULATE_PLUGIN_SAMPLING_H
#define EMULATE_PLUGIN_SAMPLING_H

#include "base/map.h"

/*
 * How many to pass over after sample @number. Uneven intervals, with the period as their mean,
 * do not fall in step with a loop.
 */
static inline uint64_t sampling_skip(uint64_t number, uint64_t period)
{
	return hash_pair(number, period) % (2 * period - 1);
}

#endif
