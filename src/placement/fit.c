#include "placement/fit.h"

#include "code/sites.h"

#define WORD_BYTES 4
/* A place is weighed by so many of its addresses, and at first by fewer. */
#define SAMPLES_MAX 256
#define FIRST_SAMPLES 16
#define RUN_MAX_WORDS 128
/* The search gives up after so many slides, as trace that is noise has addresses everywhere. */
#define TRIES_MAX ((uint64_t)1 << 18)

enum bits {
	BITS_AFTER_CALL = 3,
	BITS_AFTER_END = 2,
	BITS_MID_RUN = -4,
	BITS_WHOLE_LEG = 3,
	BITS_WRONG_LEG = -2,
	BITS_FAULT = 10,
	/* Beyond what the number of tries explains. */
	BITS_SURE = 10,
};

static bool word_at(const struct movable *code, uint64_t address, uint32_t *ret)
{
	for (const struct extent *at = code->text; at < code->text + code->text_count; at++) {
		uint64_t offset = address - at->address, size_bytes = at->end - at->start;

		if (offset < size_bytes && size_bytes - offset >= WORD_BYTES) {
			*ret = load_u32(at->bytes + offset);
			return true;
		}
	}
	return false;
}

static int weigh_landing(const struct movable *code, uint64_t address)
{
	struct insn insn;
	uint32_t word;

	if (!word_at(code, address - WORD_BYTES, &word))
		return BITS_AFTER_END;
	/* It may be padding, or a call that was patched in; but whole pages are NOPs. */
	if (word == A64_NOP)
		return 0;
	insn = site_classify(word, 0);
	if (insn.flags & INSN_CALL)
		return BITS_AFTER_CALL;
	if ((insn.kind == INSN_DIRECT || insn.kind == INSN_INDIRECT) &&
	    !(insn.flags & INSN_CONDITIONAL))
		return BITS_AFTER_END;
	return BITS_MID_RUN;
}

/* Moves @address to the next waypoint. False if the code ends first. */
static bool find_waypoint(const struct movable *code, uint64_t *address, struct insn *ret)
{
	uint32_t word;

	for (unsigned i = 0; i < RUN_MAX_WORDS && word_at(code, *address, &word); i++) {
		*ret = site_classify(word, 0);
		if (ret->kind != INSN_PLAIN)
			return true;
		*address += WORD_BYTES;
	}
	return false;
}

static int weigh_leg(const struct movable *code, const struct sighting *sighting, uint64_t address)
{
	for (unsigned i = 0; i < sighting->atom_count; i++) {
		bool taken = sighting->atoms >> i & 1, is_last = i + 1 == sighting->atom_count;
		struct insn insn;

		if (!find_waypoint(code, &address, &insn))
			return 0;
		if (insn.kind == INSN_UNDEFINED ||
		    (!taken && insn.kind != INSN_BARRIER && !(insn.flags & INSN_CONDITIONAL)))
			return BITS_WRONG_LEG;
		if (insn.kind == INSN_INDIRECT && is_last)
			return BITS_WHOLE_LEG;
		if (insn.kind == INSN_INDIRECT)
			return sighting->hides_returns ? 0 : BITS_WRONG_LEG;
		/* A module's branch that is not yet relocated leads to itself. */
		if (taken && insn.kind == INSN_DIRECT && !insn.displacement)
			return 0;
		address += taken && insn.kind == INSN_DIRECT ?
				   (uint64_t)(int64_t)insn.displacement :
				   WORD_BYTES;
	}
	return sighting->ends_at_branch ? BITS_WRONG_LEG : 0;
}

static int weigh_sighting(const struct movable *code, const struct sighting *sighting,
			  uint64_t slide)
{
	uint64_t address = sighting->address - slide;
	int bits = 0;
	uint32_t word;

	if (!word_at(code, address, &word))
		return 0;
	if (sighting->is_interrupted && code->has_fault && address == code->fault_address)
		bits = BITS_FAULT;
	else if (sighting->is_target && !sighting->is_interrupted)
		bits = weigh_landing(code, address);
	return bits + weigh_leg(code, sighting, address);
}

static uint64_t end_of(const struct movable *code)
{
	const struct extent *last = &code->text[code->text_count - 1];

	return last->address + (last->end - last->start);
}

static int weigh_samples(const struct movable *code, const struct sightings *sightings,
			 uint64_t slide, size_t samples)
{
	size_t first = sightings_from(sightings, code->text->address + slide);
	size_t end = sightings_from(sightings, end_of(code) + slide);
	int bits = 0;

	for (size_t i = first; i < end; i += (end - first + samples - 1) / samples)
		bits += weigh_sighting(code, &sightings->all.items[i], slide);
	return bits;
}

int fit_weigh(const struct movable *code, const struct sightings *sightings, uint64_t slide)
{
	int bits = weigh_samples(code, sightings, slide, FIRST_SAMPLES);

	return bits < BITS_WRONG_LEG * FIRST_SAMPLES ?
		       bits :
		       weigh_samples(code, sightings, slide, SAMPLES_MAX);
}

static void try_slide(const struct movable *code, const struct sightings *sightings, uint64_t slide,
		      struct fit *best)
{
	int bits = fit_weigh(code, sightings, slide);

	best->tries++;
	best->rival_bits = MAX(best->rival_bits, MIN(bits, best->bits));
	if (bits > best->bits) {
		best->bits = bits;
		best->slide = slide;
	}
}

struct fit fit_search(const struct movable *code, const struct sightings *sightings, uint64_t start,
		      uint64_t last)
{
	uint64_t step = code->alignment_bytes, first = code->text->address & -step;
	uint64_t reach = (end_of(code) - first - 1) / step, untried = 0;
	struct fit best = { 0 };

	/* Counted in steps: where the code starts, for each address that it would then cover. */
	for (size_t i = sightings_from(sightings, start);
	     i < sightings->all.count && sightings->all.items[i].address <= last; i++) {
		uint64_t latest = sightings->all.items[i].address / step;

		for (untried = MAX(untried, latest - MIN(latest, reach));
		     untried <= latest && best.tries < TRIES_MAX; untried++)
			try_slide(code, sightings, untried * step - first, &best);
	}
	return best;
}

bool fit_is_sure(struct fit fit, uint64_t tries)
{
	return fit.bits >= BITS_SURE + 63 - __builtin_clzll(tries | 1) &&
	       fit.bits >= fit.rival_bits + FIT_LEAD_BITS;
}
