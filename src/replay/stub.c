#include "replay/stub.h"

#include <inttypes.h>

#include "engine/gaps.h"
#include "replay/connection.h"
#include "replay/documents.h"
#include "replay/made_up_stack.h"

#define FEATURES                                                                               \
	"PacketSize=4000;QStartNoAckMode+;ReverseStep+;ReverseContinue+;swbreak+;hwbreak+;"    \
	"vContSupported+;qXfer:features:read+;qXfer:threads:read+;qXfer:libraries-svr4:read+;" \
	"qXfer:exec-file:read+;qXfer:auxv:read+"
#define REFUSED "E01"

struct stub {
	struct run_control *control;
	struct timeline *timeline;
	const struct staging *staging;
	struct connection connection;
	struct text reply, document;
	/* The last stop. If @is_held, gdb has been told only that its libraries changed. */
	struct stop stop;
	bool is_held;
	/* The thread that gdb reads, the one that it last asked about, and the one to move or 0. */
	uint32_t read_id, asked_id, moved_id;
	/* The thread that @stack and @row are of; 0 for none. */
	uint32_t stack_id;
	struct made_up_stack stack;
	struct row row;
	bool is_done, sends_nothing;
};

static struct sl_error *answer(struct stub *stub, const char *text)
{
	text_add(&stub->reply, text, strlen(text));
	return NULL;
}

static void add_hex(struct text *text, const void *bytes, size_t size_bytes)
{
	for (size_t i = 0; i < size_bytes; i++) {
		uint8_t byte = ((const uint8_t *)bytes)[i];
		char digits[] = { "0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16] };

		text_add(text, digits, sizeof(digits));
	}
}

static struct sl_error *send_text(struct stub *stub, struct text *text)
{
	size_t count = text->bytes.count;

	text->bytes.count = 0;
	return text->failed ? error_no_memory() :
			      connection_send(&stub->connection, text->bytes.items, count);
}

/* Shows a line on gdb's console. @detail may be NULL, and may be the recording's. */
static struct sl_error *say(struct stub *stub, const char *words, const char *detail)
{
	struct text line = { 0 }, packet = { 0 };
	struct sl_error *error;

	text_format(&line, "sightline: %s%s", words, detail ? ": " : "");
	text_add_printable(&line, detail ? detail : "");
	line.bytes.count = MIN(line.bytes.count, PACKET_MAX_BYTES / 4);
	text_add(&line, "\n", 1);
	text_add(&packet, "O", 1);
	add_hex(&packet, line.bytes.items, line.bytes.count);
	error = line.failed ? error_no_memory() : send_text(stub, &packet);
	vec_deinit(&line.bytes);
	vec_deinit(&packet.bytes);
	return error;
}

/* ---- Arguments: each of these moves @at past what it takes ---- */

static bool take(const char **at, const char *prefix)
{
	size_t length = strlen(prefix);
	bool is_there = strncmp(*at, prefix, length) == 0;

	*at += is_there ? length : 0;
	return is_there;
}

static bool take_number(const char **at, uint64_t *ret)
{
	const char *start = *at;

	for (*ret = 0; hex_value(**at) >= 0; ++*at) {
		if (*ret >> 60)
			return false;
		*ret = *ret << 4 | (uint64_t)hex_value(**at);
	}
	return *at > start;
}

static bool take_pair(const char **at, uint64_t *first, uint64_t *second)
{
	return take_number(at, first) && take(at, ",") && take_number(at, second);
}

/* @ret is 0 for any thread, or for all. False unless it is that, or one that gdb can see. */
static bool take_thread(const struct stub *stub, const char **at, uint32_t *ret)
{
	uint64_t id = 0;

	if (!take(at, "-1") && !take_number(at, &id))
		return false;
	*ret = (uint32_t)id;
	vec_for_each(life, &stub->timeline->playback.lives)
		if (life->id == id && timeline_first_row(stub->timeline, life) != NO_ROW)
			return true;
	return !id;
}

/* ---- Reading ---- */

static uint32_t stopped_id(const struct stub *stub)
{
	return stub->timeline->playback.lives.items[stub->stop.row.life].id;
}

static struct sl_error *build_stack(struct stub *stub)
{
	struct sl_error *error;
	uint64_t moment;

	if (stub->stack_id == stub->read_id)
		return NULL;
	stub->stack_id = 0;
	error = run_control_locate(stub->control, stub->read_id, &moment);
	if (!error)
		error = timeline_row(stub->timeline, moment, &stub->row);
	if (!error)
		error = made_up_stack_build(&stub->stack, stub->control->images, &stub->row,
					    moment);
	stub->stack_id = error ? 0 : stub->read_id;
	return error;
}

static void add_unavailable(struct text *text, size_t size_bytes)
{
	while (size_bytes--)
		text_add(text, "xx", 2);
}

static struct sl_error *read_registers(struct stub *stub, const char *at)
{
	const struct registers *registers = &stub->stack.registers;
	struct sl_error *error = *at ? NULL : build_stack(stub);

	if (error || *at)
		return error ? error : answer(stub, REFUSED);
	for (unsigned number = 0; number <= A64_SP; number++) {
		if (registers->known >> number & 1)
			add_hex(&stub->reply, &registers->values[number], sizeof(uint64_t));
		else
			add_unavailable(&stub->reply, sizeof(uint64_t));
	}
	add_hex(&stub->reply, &registers->pc, sizeof(uint64_t));
	add_unavailable(&stub->reply, OTHER_REGISTER_BYTES);
	return NULL;
}

static struct sl_error *read_memory(struct stub *stub, const char *at)
{
	uint8_t bytes[PACKET_MAX_BYTES / 2];
	uint64_t address, wanted;
	struct sl_error *error;
	size_t count;

	if (!take_pair(&at, &address, &wanted) || *at)
		return answer(stub, REFUSED);
	error = build_stack(stub);
	if (error)
		return error;
	wanted = MIN(wanted, sizeof(bytes));
	count = made_up_stack_read(&stub->stack, address, bytes, wanted);
	if (!count)
		count = images_read(stub->control->images, &stub->row, address, bytes, wanted);
	add_hex(&stub->reply, bytes, count);
	return count ? NULL : answer(stub, REFUSED);
}

static struct sl_error *read_document(struct stub *stub, const char *at)
{
	const byte_list *bytes = &stub->document.bytes;
	char name[sizeof("libraries-svr4")] = { 0 };
	size_t length = strcspn(at, ":");
	uint64_t offset, wanted;

	memcpy(name, at, length < sizeof(name) ? length : 0);
	at += length;
	stub->document.bytes.count = 0;
	if (!take(&at, ":read:") ||
	    !document_write(&stub->document, name, stub->control, stub->staging, stopped_id(stub)))
		return NULL;
	if (stub->document.failed)
		return error_no_memory();
	at += strcspn(at, ":");
	if (!take(&at, ":") || !take_pair(&at, &offset, &wanted) || *at)
		return answer(stub, REFUSED);
	offset = MIN(offset, bytes->count);
	wanted = MIN(MIN(wanted, PACKET_MAX_BYTES / 2 - 1), bytes->count - offset);
	answer(stub, offset + wanted < bytes->count ? "m" : "l");
	text_add(&stub->reply, bytes->items + offset, wanted);
	return NULL;
}

static struct sl_error *tell_offsets(struct stub *stub, UNUSED const char *at)
{
	const struct image *program = stub->control->images->program;
	GElf_Phdr first;

	if (program && program->slide && image_segment(program, PT_LOAD, &first))
		text_format(&stub->reply, "TextSeg=%" PRIx64, first.p_vaddr + program->slide);
	return NULL;
}

/* ---- Threads ---- */

static struct sl_error *choose_read_thread(struct stub *stub, const char *at)
{
	uint32_t id;

	if (!take_thread(stub, &at, &id) || *at)
		return answer(stub, REFUSED);
	if (id)
		stub->read_id = stub->asked_id = id;
	return answer(stub, "OK");
}

static struct sl_error *choose_moved_thread(struct stub *stub, const char *at)
{
	uint32_t id;

	if (!take_thread(stub, &at, &id) || *at)
		return answer(stub, REFUSED);
	stub->moved_id = id;
	return answer(stub, "OK");
}

static struct sl_error *check_thread(struct stub *stub, const char *at)
{
	uint32_t id;

	if (!take_thread(stub, &at, &id) || *at || !id)
		return answer(stub, REFUSED);
	stub->asked_id = id;
	return answer(stub, "OK");
}

static struct sl_error *tell_thread(struct stub *stub, const char *at)
{
	if (!*at)
		text_format(&stub->reply, "QC%" PRIx32, stub->read_id);
	return NULL;
}

/* ---- Moving ---- */

/* Signal 0 stops any command of gdb's, and is not passed on. */
static struct sl_error *tell_stop_as(struct stub *stub, const char *signal_and_reason)
{
	stub->read_id = stub->asked_id = stopped_id(stub);
	text_format(&stub->reply, "T%sthread:%" PRIx32 ";", signal_and_reason, stub->read_id);
	return NULL;
}

static struct sl_error *say_gap(struct stub *stub, const char *where)
{
	struct hole hole = stub->stop.hole;
	struct arena arena = { 0 };
	const char *words =
		arena_format(&arena, "a gap %s (%s)", where, gap_reason_name(hole.reason));
	const char *message =
		hole.reason == GAP_UNSUPPORTED && hole.code ?
			"A32 and T32 code cannot be replayed" :
			gap_message(
				&arena, &stub->timeline->playback.handle->recording,
				&(struct ledger_gap){ .reason = hole.reason, .code = hole.code });
	struct sl_error *error = words && message ? say(stub, words, message) : error_no_memory();

	arena_deinit(&arena);
	return error;
}

static struct sl_error *tell_stop(struct stub *stub)
{
	static const char *const replies[] = {
		[STOP_STEPPED] = "05",
		[STOP_BREAKPOINT] = "05swbreak:;",
		[STOP_BEGINNING] = "05replaylog:begin;",
		[STOP_END] = "05replaylog:end;",
	};
	enum stop_kind kind = stub->stop.kind;
	struct sl_error *error = NULL;

	if (kind == STOP_CRASH)
		error = say(stub, "the crash", stub->stop.crash->message);
	else if (stub->stop.hole.reason)
		error = say_gap(stub, kind == STOP_BEFORE_GAP || kind == STOP_END ? "follows" :
										    "ends here");
	return error ? error : tell_stop_as(stub, replies[kind] ? replies[kind] : "00");
}

static struct sl_error *tell_first_stop(struct stub *stub, UNUSED const char *at)
{
	return tell_stop_as(stub, "05");
}

static bool is_interrupted(void *stub)
{
	return connection_is_interrupted(&((struct stub *)stub)->connection);
}

/* gdb answers a change of libraries by moving its breakpoints, and asking for the same again. */
static struct sl_error *move(struct stub *stub, struct motion motion)
{
	struct sl_recording *handle = stub->timeline->playback.handle;
	bool was_held = stub->is_held;
	struct sl_error *error;
	struct stop stop;

	stub->is_held = false;
	if (was_held && stub->stop.kind != STOP_DISPLACED)
		return tell_stop(stub);
	motion.starts_at_cut = was_held;
	motion.thread_id = motion.thread_id ? motion.thread_id : stub->asked_id;
	stub->stack_id = 0;
	stub->timeline->is_interrupted = is_interrupted;
	error = run_control_move(stub->control, &motion, &stop);
	stub->timeline->is_interrupted = NULL;
	if (error && sl_error_kind(error) == SL_ERROR_CANCELLED && !handle->cancelled) {
		sl_error_destroy(error);
		stub->read_id = motion.thread_id;
		text_format(&stub->reply, "T02thread:%" PRIx32 ";", motion.thread_id);
		return NULL;
	}
	if (error)
		return error;
	stub->stop = stop;
	if (!timeline_is_displaced(stub->timeline, stop.row.placed))
		return tell_stop(stub);
	images_list(stub->control->images, stop.row.placed);
	stub->is_held = true;
	return tell_stop_as(stub, "05library:;");
}

/* c, s, C and S, of which gdb uses only the backward forms. None may give an address. */
static struct sl_error *move_by_letter(struct stub *stub, UNUSED const char *rest)
{
	const char *at = stub->connection.packet;
	struct motion motion = { .backwards = take(&at, "b"),
				 .thread_id = stub->moved_id,
				 .runs_all = !stub->moved_id };
	char letter = *at++;
	uint64_t signal;

	motion.steps = letter == 's' || letter == 'S';
	if (((letter == 'C' || letter == 'S') && !take_number(&at, &signal)) || *at)
		return answer(stub, REFUSED);
	return move(stub, motion);
}

/* The first thread that is to step does so. If none is, one thread runs on, or else all do. */
static struct sl_error *move_by_actions(struct stub *stub, const char *at)
{
	struct motion motion = { 0 };
	size_t count = 0;

	do {
		struct motion action = { .steps = *at != 'c' && *at != 'C' };
		uint64_t signal;

		if (!(take(&at, "c") || take(&at, "s") ||
		      ((take(&at, "C") || take(&at, "S")) && take_number(&at, &signal)) ||
		      (take(&at, "r") && take_pair(&at, &action.range_start, &action.range_end))) ||
		    (take(&at, ":") && !take_thread(stub, &at, &action.thread_id)))
			return answer(stub, REFUSED);
		if (!count++ || (action.steps && !motion.steps))
			motion = action;
	} while (take(&at, ";"));
	motion.runs_all = count > 1 || !motion.thread_id;
	return *at ? answer(stub, REFUSED) : move(stub, motion);
}

static struct sl_error *change_breakpoint(struct stub *stub, const char *at)
{
	uint64_t address, size_bytes;

	if (!(take(&at, "0,") || take(&at, "1,")) || !take_pair(&at, &address, &size_bytes) || *at)
		return answer(stub, REFUSED);
	return run_control_set_breakpoint(stub->control, address,
					  stub->connection.packet[0] == 'Z') ?
		       answer(stub, "OK") :
		       error_no_memory();
}

/* ---- The rest ---- */

static bool is_hex_of(const char *hex, const char *text)
{
	for (; *text; text++, hex += 2)
		if (hex_value(hex[0]) != *text / 16 || hex_value(hex[1]) != *text % 16)
			return false;
	return !*hex;
}

static struct sl_error *monitor(struct stub *stub, const char *at)
{
	struct sl_error *error = NULL;

	if (is_hex_of(at, "gaps pass") || is_hex_of(at, "gaps stop"))
		stub->control->passes_gaps = is_hex_of(at, "gaps pass");
	else
		error = say(stub, "the commands are `monitor gaps pass` and `monitor gaps stop`",
			    NULL);
	return error ? error : answer(stub, "OK");
}

static struct sl_error *stop_acks(struct stub *stub, UNUSED const char *at)
{
	stub->connection.skips_acks = true;
	return answer(stub, "OK");
}

static struct sl_error *leave(struct stub *stub, UNUSED const char *at)
{
	stub->is_done = true;
	return answer(stub, "OK");
}

/* The first whose name starts the packet takes it, and has a function or else a reply. */
static const struct {
	const char *name;
	struct sl_error *(*run)(struct stub *stub, const char *rest);
	const char *reply;
} commands[] = {
	{ "m", read_memory, NULL },
	{ "g", read_registers, NULL },
	{ "Z", change_breakpoint, NULL },
	{ "z", change_breakpoint, NULL },
	{ "vCont;", move_by_actions, NULL },
	{ "bs", move_by_letter, NULL },
	{ "bc", move_by_letter, NULL },
	{ "c", move_by_letter, NULL },
	{ "C", move_by_letter, NULL },
	{ "s", move_by_letter, NULL },
	{ "S", move_by_letter, NULL },
	{ "Hg", choose_read_thread, NULL },
	{ "Hc", choose_moved_thread, NULL },
	{ "T", check_thread, NULL },
	{ "qXfer:", read_document, NULL },
	{ "?", tell_first_stop, NULL },
	{ "qC", tell_thread, NULL },
	{ "qOffsets", tell_offsets, NULL },
	{ "qRcmd,", monitor, NULL },
	{ "QStartNoAckMode", stop_acks, NULL },
	{ "D", leave, NULL },
	{ "k", leave, NULL },
	{ "vKill", leave, NULL },
	{ "qSupported", NULL, FEATURES },
	{ "vCont?", NULL, "vCont;c;C;s;S;r" },
	{ "qAttached", NULL, "1" },
	{ "G", NULL, REFUSED },
	{ "P", NULL, REFUSED },
	{ "M", NULL, REFUSED },
	{ "X", NULL, REFUSED },
};

/* The reply to a packet that is not known is empty. */
static struct sl_error *dispatch(struct stub *stub)
{
	const char *at = stub->connection.packet;

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (take(&at, commands[i].name))
			return commands[i].run ? commands[i].run(stub, at) :
						 answer(stub, commands[i].reply);
	return NULL;
}

static struct sl_error *serve(struct stub *stub)
{
	struct sl_error *error = run_control_locate(stub->control, 0, &stub->stop.moment);

	if (!error)
		error = timeline_row(stub->timeline, stub->stop.moment, &stub->stop.row);
	if (!error)
		stub->read_id = stub->asked_id = stopped_id(stub);
	while (!error && !stub->is_done) {
		error = connection_receive(&stub->connection);
		if (error || stub->connection.is_closed)
			break;
		error = dispatch(stub);
		if (!error)
			error = send_text(stub, &stub->reply);
	}
	return error;
}

struct sl_error *stub_serve(struct run_control *control, const struct staging *staging,
			    int input_fd, int output_fd)
{
	struct stub *stub = calloc(1, sizeof(*stub));
	struct sl_error *error;

	if (!stub)
		return error_no_memory();
	stub->control = control;
	stub->timeline = control->images->timeline;
	stub->timeline->context = stub;
	stub->staging = staging;
	stub->connection.input_fd = input_fd;
	stub->connection.output_fd = output_fd;
	control->breakpoints.count = 0;
	error = serve(stub);
	connection_deinit(&stub->connection);
	made_up_stack_deinit(&stub->stack);
	vec_deinit(&stub->reply.bytes);
	vec_deinit(&stub->document.bytes);
	free(stub);
	return error;
}
