/*
 * The loop of direct.c, for a walker that is part of a survey (decode/site_survey.h). It hashes
 * each leg's bytes, and gives the walker only those that are in the kernel and have not come
 * lately.
 */
#include "decode/etm/atom_keys.h"
#include "decode/etm/fast_path.h"
#include "decode/follow.h"
#include "decode/site_survey.h"

#define KEY_PACKETS 7
/* A leg with more is given as it comes. */
#define LEG_KEYS 128
/* A turn reads no further than this: a 64-bit address, and a vector after it. */
#define TURN_BYTES (ADDRESS_MAX_BYTES + 16)
#define RING_SIZE 4

struct skim {
	struct fast_path *fast;
	struct recent_legs *recent;
	/* Legs hash alike only for as long as the kernel's code stays the same. */
	uint64_t salt;
	/* The walker has had the start of the leg at hand. */
	bool is_given;
	/* It wants each address, if not each leg. */
	bool awaits_return;
	uint64_t start;
	/* Its atom packets that the walker has not had. */
	uint64_t keys[LEG_KEYS];
};

static NOINLINE void give(struct skim *skim, size_t key_count)
{
	struct walker *walker = skim->fast->walker;
	unsigned all_count = 0;
	uint32_t all = 0;

	if (!skim->is_given)
		site_survey_skip_to(walker, skim->start);
	skim->is_given = true;
	for (size_t i = 0; i < key_count; i++) {
		for (uint64_t key = skim->keys[i]; key; key >>= 8) {
			uint32_t atoms;
			unsigned count = packet_atoms((uint8_t)key, &atoms);

			if (all_count + count > 32) {
				follow_atoms(walker, all, all_count);
				all = all_count = 0;
			}
			all |= atoms << all_count;
			all_count += count;
		}
	}
	if (all_count)
		follow_atoms(walker, all, all_count);
}

static uint64_t position_of(const struct stream *stream, const uint8_t *at)
{
	return stream->end_position - (uint64_t)(stream->end - at);
}

/* Returns whether the leg's hash is of all of it, and it need not be given again. */
static NOINLINE bool give_whole(struct skim *skim, size_t key_count, const uint8_t *at,
				uint64_t end)
{
	bool is_whole = !skim->is_given;

	skim->recent->is_wanted_again = false;
	give(skim, key_count);
	walker_set_position(skim->fast->walker, position_of(skim->fast->stream, at));
	follow_address(skim->fast->walker, end, false);
	skim->is_given = false;
	skim->awaits_return = site_survey_awaits_return(skim->fast->walker);
	return is_whole && !skim->recent->is_wanted_again;
}

static NOINLINE void pass(struct skim *skim, uint64_t address)
{
	site_survey_pass(skim->fast->walker, address);
	skim->awaits_return = site_survey_awaits_return(skim->fast->walker);
}

/* Returns the packet's size; 0 if it is not for this loop. */
static NOINLINE size_t take_timing(struct fast_path *fast, const uint8_t *at)
{
	uint64_t position = position_of(fast->stream, at);

	if (fast->scanner.forms[*at] == FORM_CYCLES)
		return fast_path_take_cycles(fast, at, position, 0);
	if (*at == HEADER_TIMESTAMP_MARKER)
		return fast->elements->saw_timestamp_marker;
	return is_timestamp_header(*at) ? fast_path_take_timestamp(fast, at, position, 0) : 0;
}

static ALWAYS_INLINE uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

static ALWAYS_INLINE void take_turns(struct skim *skim, const uint8_t *limit, bool bmi)
{
	struct stream *stream = skim->fast->stream;
	uint64_t *history = stream->history.addresses, hash = 0;
	uint64_t ring[RING_SIZE] = { history[2], history[1], history[0] };
	const uint8_t *at = stream->at;
	size_t top = 2, key_count = 0;

	while (at < limit) {
		size_t header = header_and_more(at), address_bytes = address_sizes[header], size;

		if (likely(address_bytes)) {
			size_t form = forms_of_addresses[header];
			uint64_t address = address_at(
				at, form, ring[(top - address_forms.age[form]) % RING_SIZE], bmi);
			uint32_t *recent;

			hash = mix(hash, address);
			recent = &skim->recent->hashes[hash >> (64 - SURVEY_RECENT_BITS)];
			if (unlikely(skim->is_given ||
				     (*recent != (uint32_t)hash && skim->start >> 63))) {
				if (give_whole(skim, key_count, at, address))
					*recent = (uint32_t)hash;
			} else if (unlikely(skim->awaits_return)) {
				pass(skim, address);
			}
			ring[++top % RING_SIZE] = skim->start = address;
			hash = mix(skim->salt, address);
			key_count = 0;
		} else if (*at < FIRST_ATOM_HEADER) {
			size = take_timing(skim->fast, at);
			if (!size)
				break;
			at += size;
			continue;
		} else if (unlikely(key_count == LEG_KEYS)) {
			give(skim, key_count);
			key_count = 0;
		}
		size = count_packets(at, address_bytes, KEY_PACKETS);
		at += address_bytes;
		skim->keys[key_count] = key_of(at, size);
		hash = mix(hash, skim->keys[key_count++]);
		at += size;
	}
	give(skim, key_count);
	stream->at = at;
	for (unsigned age = 0; age < ADDRESS_HISTORY; age++)
		history[age] = ring[(top - age) % RING_SIZE];
}

TARGET_BMI static NOINLINE void take_turns_bmi(struct skim *skim, const uint8_t *limit)
{
	take_turns(skim, limit, true);
}

const uint8_t *survey_run(struct fast_path *fast)
{
	struct stream *stream = fast->stream;
	struct epochs kernel = fast->walker->view.kernel;
	struct skim skim;

	if (stream->end - stream->at <= TURN_BYTES)
		return stream->end;
	skim.fast = fast;
	skim.recent = site_survey_recent(fast->walker);
	skim.salt = hash_pair(kernel.first, kernel.last) + fast->walker->in_guest;
	skim.is_given = true;
	skim.awaits_return = false;
	if (cpu_has_bmi())
		take_turns_bmi(&skim, stream->end - TURN_BYTES);
	else
		take_turns(&skim, stream->end - TURN_BYTES, false);
	return stream->at;
}
