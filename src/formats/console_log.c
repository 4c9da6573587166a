#include "formats/console_log.h"

#include <ctype.h>
#include <strings.h>

#define CLUES_MAX ((size_t)1 << 20)
#define COMM_MAX_BYTES 15

struct parser {
	struct console_log *log;
	uint32_t boot;
	/* The last list of modules, which every warning repeats; and its boot. */
	struct text modules;
	uint32_t modules_boot;
	bool out_of_memory;
};

static struct text text_from(struct text text, size_t offset)
{
	return text_trim((struct text){ text.start + offset, text.length - offset });
}

/* Where @words are in @text, in any letter case; or its length. */
static size_t find(struct text text, const char *words)
{
	size_t length = strlen(words);

	for (size_t at = 0; at + length <= text.length; at++) {
		if ((text.start[at] | 0x20) == (words[0] | 0x20) &&
		    !strncasecmp(text.start + at, words, length))
			return at;
	}
	return text.length;
}

/* Moves @text past @words, if it has them. */
static bool skip_past(struct text *text, const char *words)
{
	size_t at = find(*text, words);

	if (at == text->length)
		return false;
	*text = text_from(*text, at + strlen(words));
	return true;
}

static struct text before(struct text text, const char *words)
{
	return text_trim((struct text){ text.start, find(text, words) });
}

/* Unlike text_take_hex(), it stops at whatever follows the digits. */
static bool take_hex(struct text *text, uint64_t *ret)
{
	struct text digits = { text->start, 0 };

	while (digits.length < text->length &&
	       (isxdigit((unsigned char)digits.start[digits.length]) ||
		(digits.length == 1 && (digits.start[1] | 0x20) == 'x')))
		digits.length++;
	*text = text_from(*text, digits.length);
	return digits.length && text_take_hex(&digits, ret);
}

static struct text take_identifier(struct text *text)
{
	struct text word = { text->start, 0 };

	while (word.length < text->length &&
	       (isalnum((unsigned char)word.start[word.length]) || word.start[word.length] == '_'))
		word.length++;
	*text = text_from(*text, word.length);
	return word;
}

static void add(struct parser *parser, struct clue clue)
{
	clue.boot = parser->boot;
	parser->out_of_memory |= !vec_push(&parser->log->clues, clue);
}

/* It is the last thing that a panic prints. */
static void read_offset(struct parser *parser, struct text rest)
{
	struct clue clue = { .kind = CLUE_OFFSET };

	if (find(rest, "disabled") == 0 ?
		    rest.length :
		    take_hex(&rest, &clue.value) && skip_past(&rest, "from") &&
			    take_hex(&rest, &clue.address))
		add(parser, clue);
	parser->boot++;
}

static void read_task(struct parser *parser, struct text rest)
{
	struct clue clue = { .kind = CLUE_TASK };
	struct text digits = text_take_word(&rest), name;

	for (size_t i = 0; i < digits.length; i++) {
		if (!isdigit((unsigned char)digits.start[i]) || clue.value > INT32_MAX / 10)
			return;
		clue.value = clue.value * 10 + (uint64_t)(digits.start[i] - '0');
	}
	if (!skip_past(&rest, "Comm:"))
		return;
	/* A name may hold spaces, so one that the line's end cut short cannot be told. */
	name = before(before(before(rest, " Not tainted"), " Tainted:"), " Kdump:");
	clue.name = name;
	if (name.length && name.length < rest.length && name.length <= COMM_MAX_BYTES)
		add(parser, clue);
}

/* "loop oops(OE) [last unloaded: dummy]" */
static void read_modules(struct parser *parser, struct text rest)
{
	if (!rest.length ||
	    (parser->modules_boot == parser->boot && parser->modules.length == rest.length &&
	     !memcmp(parser->modules.start, rest.start, rest.length)))
		return;
	parser->modules = rest;
	parser->modules_boot = parser->boot;
	while (rest.length && rest.start[0] != '[') {
		struct text word = text_take_word(&rest);

		add(parser, (struct clue){ .kind = CLUE_MODULE, .module = take_identifier(&word) });
	}
}

/* "function+0x1c/0x40 [module]", where a build-id may follow the module. */
static void read_symbol(struct parser *parser, struct text rest, struct clue clue)
{
	clue.name = before(rest, "+0x");
	if (!skip_past(&rest, "+") || !take_hex(&rest, &clue.value) || !skip_past(&rest, "["))
		return;
	clue.module = take_identifier(&rest);
	add(parser, clue);
}

/* "loop 40960 0 - Live 0xffff800001234000 (O)" */
static void read_listed_module(struct parser *parser, struct text line)
{
	struct clue clue = { .kind = CLUE_MODULE_START };
	struct text left = before(line, " Live 0x"), words[4] = { 0 };

	for (size_t i = 0; left.length; i++) {
		words[i % 4] = text_take_word(&left);
		clue.module = words[(i + 1) % 4];
	}
	if (skip_past(&line, " Live ") && take_hex(&line, &clue.address) && clue.address)
		add(parser, clue);
}

static void read_line(struct parser *parser, struct text line)
{
	struct clue frame = { .kind = CLUE_MODULE_SYMBOL };
	struct text rest = line;

	if (skip_past(&rest, "Kernel Offset:"))
		read_offset(parser, rest);
	else if (skip_past(&rest, "Booting Linux on physical CPU"))
		parser->boot++;
	else if (skip_past(&rest, "Modules linked in:"))
		read_modules(parser, rest);
	else if (skip_past(&rest, "CPU: ") && skip_past(&rest, " PID:"))
		read_task(parser, rest);
	else if (skip_past(&rest, "[<") && take_hex(&rest, &frame.address) &&
		 skip_past(&rest, ">]"))
		read_symbol(parser, rest, frame);
	else if (skip_past(&rest, "pc :") || skip_past(&rest, "PC is at"))
		read_symbol(parser, rest, (struct clue){ .kind = CLUE_MODULE_FAULT });
	else if (find(line, " Live 0x") < line.length)
		read_listed_module(parser, line);
}

struct sl_error *console_log_parse(const char *path, struct mapped_file text,
				   struct console_log *ret)
{
	struct parser parser = { .log = ret };
	struct lines lines;
	struct sl_error *error = lines_init(&lines, path, text.bytes, text.size_bytes);
	struct text line;

	if (error)
		return error;
	while (ret->clues.count <= CLUES_MAX && lines_next(&lines, &line))
		read_line(&parser, line);
	if (parser.out_of_memory)
		return error_no_memory();
	if (ret->clues.count > CLUES_MAX)
		return error_create(
			SL_ERROR_INPUT,
			"%s: is past the limit of %zu offsets, tasks and modules; keep only the boot that crashed",
			path, CLUES_MAX);
	if (ret->clues.count)
		return NULL;
	return error_create(
		SL_ERROR_INPUT,
		"%s: has no \"Kernel Offset\", oops or line of /proc/modules; pass the log of the crash, or leave out --console-log",
		path);
}

struct sl_error *console_log_read(struct vfs *vfs, const char *path, struct console_log *ret)
{
	struct sl_error *error = vfs_map(vfs, path, &ret->file);

	return error ? error : console_log_parse(path, ret->file, ret);
}

void console_log_deinit(struct console_log *log)
{
	file_unmap(&log->file);
	vec_deinit(&log->clues);
}
