/* Chooses the way to a name, and holds the first: by address. */
#include "datatypes/access.h"

#include "datatypes/kernel_data.h"
#include "datatypes/layout.h"
#include "datatypes/spot.h"

struct namer {
	struct code_store *store;
	struct workshop shop;
	/* By the index of the code; and by that, the offset and whether the ip is exact. */
	struct memo images, spots;
	struct kernel_data kernel;
};

static const struct {
	const char *name, *advice;
} reasons[UNNAMED_REASON_COUNT] = {
	[UNNAMED_NONE] = { "none", "" },
	[UNNAMED_NO_CODE] = { "no_code",
			      "the code is generated, or its file was not found; pass --symfs, --code or --vmlinux" },
	[UNNAMED_NO_DWARF] = { "no_dwarf",
			       "the code has no debug information; build it with -g, or pass its debug file with --code" },
	[UNNAMED_NO_DECODER] = { "no_decoder",
				 "the instruction cannot be decoded; x86-64 needs a build with Capstone" },
	[UNNAMED_SKID] = { "skid",
			   "the sample is not at the instruction that made the access; record a precise event" },
	[UNNAMED_NO_ACCESS] = { "no_access",
				"the instruction touches no memory; the sample is for fetching it, or is not precise" },
	[UNNAMED_UNTYPED] = { "untyped",
			      "the pointer has no type there; record registers too, or keep it in a typed variable" },
	[UNNAMED_AMBIGUOUS] = { "ambiguous",
				"more than one type or member is possible; record registers too" },
	[UNNAMED_NO_MEMBER] = { "no_member",
				"the access is outside the members of the pointer's type; record registers too" },
	[UNNAMED_STACK_SLOT] = { "stack_slot",
				 "a saved register, a spill or an argument: stack that is no variable" },
	[UNNAMED_NO_SYMBOL] = { "no_symbol",
				"a literal, a table of the compiler or linker, or a variable of a stripped file; pass its debug file with --code" },
	[UNNAMED_PATCHED] = { "patched",
			      "the kernel wrote this instruction over the one that its debug information describes" },
};

const char *access_reason_name(enum access_reason reason)
{
	return reasons[reason].name;
}

const char *access_reason_advice(enum access_reason reason)
{
	return reasons[reason].advice;
}

struct sl_error *namer_create(struct code_store *store, struct namer **ret)
{
	struct namer *namer = calloc(1, sizeof(*namer));
	struct sl_error *error;

	*ret = NULL;
	if (!namer)
		return error_no_memory();
	namer->store = store;
	error = debug_create(store, &namer->shop.debug);
	if (!error && !x86_decoder_create(&namer->shop.x86))
		error = error_no_memory();
	if (error)
		namer_destroy(namer);
	else
		*ret = namer;
	return error;
}

void namer_destroy(struct namer *namer)
{
	if (!namer)
		return;
	vec_for_each(image, &namer->images.items)
		if (*image)
			image_deinit(*image);
	memo_deinit(&namer->images);
	memo_deinit(&namer->spots);
	kernel_data_deinit(&namer->kernel);
	memo_deinit(&namer->shop.places);
	memo_deinit(&namer->shop.named_types);
	x86_decoder_destroy(namer->shop.x86);
	demangler_deinit(&namer->shop.demangler);
	debug_destroy(namer->shop.debug);
	pool_deinit(&namer->shop.pool);
	free(namer);
}

static struct sl_error *outcome(const struct namer *namer)
{
	return namer->shop.pool.is_exhausted ? error_no_memory() : NULL;
}

/* @code may be NULL. A piece of the kernel's live text has the image that it is part of. */
static struct image *image_of(struct namer *namer, struct code *code)
{
	struct image *image = NULL;

	if (code && code->patched)
		code = code->patched;
	if (!code || memo_get(&namer->images, code->index, 0, &image))
		return image;
	image = image_create(&namer->shop, code);
	if (memo_put(&namer->shop.pool, &namer->images, code->index, 0, image))
		return image;
	if (image)
		image_deinit(image);
	return NULL;
}

static uint64_t offset_in_image(struct code *code, uint64_t offset)
{
	if (code)
		code_unpatched(code, &offset);
	return offset;
}

static void take_live_word(struct access_spot *spot, struct code *code, uint64_t offset)
{
	struct code_span span;

	if (!code_span_at(code, offset, &span) && span.end - offset >= sizeof(uint32_t))
		spot_set_live_word(spot, load_u32(span.bytes + (offset - span.start)));
}

static void start_spot(struct namer *namer, struct code *code, uint64_t offset, bool is_after,
		       struct access_spot *ret)
{
	spot_init(ret, image_of(namer, code), offset_in_image(code, offset), is_after);
	if (ret->image && ret->image->is_kernel && ret->image->is_a64)
		take_live_word(ret, code, offset);
}

static struct access_spot *spot_of(struct namer *namer, const struct access_query *query)
{
	struct code *code = query->precision == IP_SKIDDED ? NULL : query->text.code;
	uint64_t offset = code ? query->ip - query->text.bias : 0;
	uint64_t key = (code ? code->index + 1ULL : 0) << 1 | (query->precision == IP_AFTER);
	struct access_spot *spot;

	if (memo_get(&namer->spots, key, offset, &spot))
		return spot;
	spot = pool_alloc(&namer->shop.pool, sizeof(*spot));
	if (!spot)
		return NULL;
	start_spot(namer, code, offset, query->precision == IP_AFTER, spot);
	memo_put(&namer->shop.pool, &namer->spots, key, offset, spot);
	return spot;
}

static void name_object(struct namer *namer, struct code *code, const struct data_object *object,
			struct access *ret)
{
	struct landing landing;

	landing_init(&landing, object, ret->size_bytes);
	access_land(ret, &namer->shop, code, &landing, WAY_ADDRESS);
}

/* False if parts of the text were linked at different distances from their offsets. */
static bool find_slide(const struct image *image, uint64_t bias, uint64_t *ret)
{
	*ret = bias + image->text.items[0].start - image->text.items[0].address;
	vec_for_each(extent, &image->text)
		if (bias + extent->start - extent->address != *ret)
			return false;
	return true;
}

/* Returns whether the address is in that file at all. */
static bool name_in_file(struct namer *namer, const struct mapped_code *mapped, uint64_t address,
			 struct access *ret)
{
	struct image *image = image_of(namer, mapped->code);
	struct data_object object;
	uint64_t bias = mapped->bias - offset_in_image(mapped->code, 0), slide;

	if (!image || image->is_module || !image->text.count || !find_slide(image, bias, &slide) ||
	    !span_has(image->loaded, address - slide))
		return false;
	if (object_at(image, address - slide, &object))
		name_object(namer, image->code, &object, ret);
	return true;
}

static void name_in_thread(struct namer *namer, const struct access_query *query,
			   struct access *ret)
{
	struct image *image = image_of(namer, query->text.code);
	uint64_t offset = query->address - query->thread_base;
	struct data_object object;

	if (image && image->is_module)
		image = image_of(namer, namer->store->kernel);
	if (!image || !query->thread_base)
		return;
	if (span_has(image->per_cpu, offset) ?
		    object_at(image, offset, &object) :
		    span_has(image->thread_block, offset) &&
			    object_in_thread_block(image, offset - image->thread_block.start,
						   &object))
		name_object(namer, image->code, &object, ret);
}

static struct sl_error *name_by_kallsyms(struct namer *namer, uint64_t address, struct access *ret)
{
	struct data_object object = { .storage = STORAGE_GLOBAL };
	struct pool *pool = &namer->shop.pool;
	const struct kernel_variable *variable;
	struct sl_error *error =
		kernel_data_find(&namer->kernel, namer->store, pool, address, &variable);
	struct image *image;
	struct code *owner;
	uint64_t start;

	if (!variable)
		return error;
	owner = kernel_data_owner(&namer->kernel, namer->store, pool, variable);
	image = image_of(namer, owner);
	object.name = variable->name;
	object.offset_bytes = address - variable->start;
	/* Where there is a file, it knows sizes, which kallsyms does not. */
	if (image && !image->is_raw) {
		start = image->is_module ? kernel_data_address_in(&namer->kernel, image, variable) :
					   0;
		if (!start || !object_at(image, start + object.offset_bytes, &object) ||
		    object.offset_bytes != address - variable->start)
			return NULL;
	} else if (variable->is_last && object.offset_bytes) {
		return NULL;
	}
	if (owner)
		name_object(namer, owner, &object, ret);
	return NULL;
}

/* Leaves UNNAMED_NO_SYMBOL in @ret if the address is in a file but in no variable. */
static struct sl_error *name_by_address(struct namer *namer, const struct access_query *query,
					struct access *ret)
{
	ret->reason = UNNAMED_NO_SYMBOL;
	if (name_in_file(namer, &query->neighbours[0], query->address, ret) ||
	    name_in_file(namer, &query->neighbours[1], query->address, ret) ||
	    name_in_file(namer, &query->text, query->address, ret))
		return NULL;
	ret->reason = UNNAMED_UNTYPED;
	name_in_thread(namer, query, ret);
	if (ret->place || (int64_t)query->address >= 0)
		return NULL;
	return name_by_kallsyms(namer, query->address, ret);
}

struct sl_error *namer_sample(struct namer *namer, const struct access_query *query,
			      struct access *ret)
{
	struct access_spot *spot = spot_of(namer, query);
	struct sl_error *error = NULL;
	bool is_in_file;

	if (!spot)
		return error_no_memory();
	*ret = spot_unnamed(spot, UNNAMED_UNTYPED);
	if (query->has_address)
		error = name_by_address(namer, query, ret);
	is_in_file = ret->reason == UNNAMED_NO_SYMBOL;
	if (!ret->place && query->precision == IP_SKIDDED)
		ret->reason = UNNAMED_SKID;
	else if (!ret->place)
		spot_name_sample(spot, query, ret);
	if (!ret->place && is_in_file && ret->reason != UNNAMED_NO_ACCESS)
		ret->reason = UNNAMED_NO_SYMBOL;
	if (query->precision == IP_EXACT || !spot->problem)
		ret->ip = query->ip - (spot->ip - spot->address);
	if (!ret->direction)
		ret->direction = query->direction;
	return error ? error : outcome(namer);
}

struct sl_error *namer_instruction(struct namer *namer, struct code *code, uint64_t offset,
				   struct instruction_accesses *ret)
{
	struct access_spot spot;

	start_spot(namer, code, offset, false, &spot);
	if (!spot.image)
		take_live_word(&spot, code, offset);
	spot_name_all(&spot, ret);
	return outcome(namer);
}

struct sl_error *namer_layout(struct namer *namer, struct code *code, const char *name,
			      const struct type_layout **ret)
{
	struct image *image = image_of(namer, code);

	*ret = image ? layout_named(image, name) : NULL;
	return outcome(namer);
}
