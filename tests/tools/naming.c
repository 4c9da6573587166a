/*
 * Prints what the namer says, one access a line, with fields split by tabs.
 *
 *   naming samples RECORDING DSO [CODE]   each sample there, with and then without its address
 *   naming file ELF [CODE]                each instruction of a program, a module or a vmlinux
 *   naming layout ELF TYPE                a type's members
 */
#include <inttypes.h>
#include <stdio.h>

#include "code/store.h"
#include "datatypes/access.h"
#include "engine/samples.h"
#include "formats/input.h"
#include "isa/operation.h"

#define MODULE_ADDRESS 0xffffffffa0000000

struct session {
	struct recording recording;
	struct code_store *store;
	struct namer *namer;
	struct space *space;
	const char *dso;
	uint64_t thread_base;
};

static void must(struct sl_error *error)
{
	if (!error)
		return;
	fprintf(stderr, "%s\n", sl_error_message(error));
	_Exit(1);
}

static const char *or_empty(const char *text)
{
	return text ? text : "";
}

static void print_access(uint64_t at, uint64_t address, const struct access *access)
{
	static const char *const ways[] = { "", "address", "registers", "instruction" };
	static const char *const storages[] = { "pointer", "global", "thread", "stack" };
	static const char *const directions[] = { "", "r", "w", "rw" };
	const struct data_place *place = access->place;
	char text[256];

	printf("%" PRIx64 "\t%" PRIx64 "\t%s\t%u\t", at, address, directions[access->direction],
	       access->size_bytes);
	if (place)
		printf("%s\t%s\t%s\t%s\t%s\t%s\n", ways[access->way], storages[place->storage],
		       or_empty(place->variable), or_empty(place->type), or_empty(place->member),
		       access_text(access, text, sizeof(text)));
	else
		printf("%s\t\t\t\t\t\n", access_reason_name(access->reason));
}

static struct sl_error *print_sample(void *context, const struct placed_sample *placed)
{
	const struct sample *sample = &placed->sample;
	struct session *session = context;
	const struct recording *recording = &session->recording;
	bool is_watchpoint = sample->event->type == PERF_TYPE_BREAKPOINT;
	struct placement text = { 0 };
	struct access_query query;
	struct access access;

	space_find(session->space, &placed->view, sample->ip, &text);
	if (!text.code || strcmp(code_name(text.code), session->dso) != 0)
		return NULL;
	query = (struct access_query){
		.text = { text.code, text.bias },
		.ip = sample->ip,
		.precision = is_watchpoint && strcmp(or_empty(recording->arch), "x86_64") == 0 ?
				     IP_AFTER :
				     IP_EXACT,
		.has_address = true,
		.address = sample->address,
		.is_watchpoint = is_watchpoint,
		.registers = { sample->interrupt_registers.mask,
			       sample->interrupt_registers.values },
		.thread_base = session->thread_base,
	};
	must(namer_sample(session->namer, &query, &access));
	if (access.thread_base)
		session->thread_base = access.thread_base;
	print_access(sample->ip - text.bias, sample->address, &access);
	query.has_address = false;
	must(namer_sample(session->namer, &query, &access));
	print_access(sample->ip - text.bias, sample->address, &access);
	return NULL;
}

static void print_samples(struct session *session)
{
	struct sample_walk walk = { .recording = &session->recording,
				    .visit = print_sample,
				    .context = session };

	must(space_create(&session->recording, session->store, &session->space));
	walk.space = session->space;
	must(samples_walk(&walk));
	space_destroy(session->space);
}

static struct code *open_code(struct session *session, const char *path)
{
	struct map_event map = { .kind = MAP_KIND_FILE, .name = path, .size_bytes = 1U << 30 };
	struct elf_file file;
	struct code *code;
	uint64_t offset;

	if (elf_file_open(&file, path) && file.header.e_type == ET_REL) {
		map.kind = MAP_KIND_MODULE;
		map.start = MODULE_ADDRESS;
	} else if (file.elf && elf_file_find_symbol(&file, "_stext", &map.start)) {
		map.kind = MAP_KIND_KERNEL;
		map.name = "[kernel.kallsyms]_stext";
	}
	elf_file_deinit(&file);
	must(code_store_get(session->store, &map, ID_UNKNOWN, &offset, &code));
	return code;
}

/* Returns the size of the instruction. */
static size_t print_instruction(struct session *session, struct code *code,
				struct x86_decoder *decoder, const struct extent *extent,
				uint64_t skipped)
{
	struct instruction_accesses accesses;
	struct operation operation;

	must(namer_instruction(session->namer, code, extent->start + skipped, &accesses));
	for (size_t i = 0; i < accesses.count; i++)
		print_access(extent->start + skipped, extent->address + skipped,
			     &accesses.items[i]);
	if (code->file->elf.header.e_machine != EM_X86_64)
		return 4;
	return x86_operation(decoder, extent->bytes + skipped,
			     extent->end - extent->start - skipped, 0, &operation) ?
		       operation.size_bytes :
		       1;
}

static void print_file(struct session *session, struct code *code)
{
	struct x86_decoder *decoder;

	if (!x86_decoder_create(&decoder))
		must(error_no_memory());
	vec_for_each(extent, &code_load(code)->linked)
		for (uint64_t at = 0; at < extent->end - extent->start;)
			at += print_instruction(session, code, decoder, extent, at);
	x86_decoder_destroy(decoder);
}

static void print_layout(struct session *session, struct code *code, const char *name)
{
	const struct type_layout *layout;

	must(namer_layout(session->namer, code, name, &layout));
	if (!layout)
		return;
	printf("%s\t%" PRIu64 "\n", layout->name, layout->size_bytes);
	for (size_t i = 0; i < layout->member_count; i++) {
		const struct layout_member *member = &layout->members[i];

		printf("%s\t%s\t%" PRIu64 "\t%" PRIu64 "\t%u\t%u\t%u\n", member->name, member->type,
		       member->offset_bytes, member->size_bytes, member->bit_offset,
		       member->bit_count, member->depth);
	}
}

int main(int count, char **arguments)
{
	struct session session = { 0 };
	struct code_options options = { 0 };
	bool has_samples, wants_layout;

	has_samples = count > 1 && strcmp(arguments[1], "samples") == 0;
	if (count < 3 + has_samples)
		return 2;
	session.dso = arguments[3];
	wants_layout = count == 4 && strcmp(arguments[1], "layout") == 0;
	options.paths = (const char *const *)arguments + 3 + has_samples;
	options.path_count = wants_layout ? 0 : (size_t)count - 3 - has_samples;
	if (has_samples)
		must(input_open(arguments[2], &(struct input_options){ 0 }, &session.recording));
	else
		options.vmlinux = arguments[2];
	must(code_store_create(&session.recording, &options, &session.store));
	must(namer_create(session.store, &session.namer));
	if (has_samples)
		print_samples(&session);
	else if (wants_layout)
		print_layout(&session, open_code(&session, arguments[2]), arguments[3]);
	else
		print_file(&session, open_code(&session, arguments[2]));
	namer_destroy(session.namer);
	code_store_destroy(session.store);
	recording_deinit(&session.recording);
	return 0;
}
