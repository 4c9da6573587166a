#include "formats/ini.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>

#include "base/file.h"
#include "base/lines.h"

#define INI_MAX_MIB 4

struct parser {
	const char *path;
	struct arena *arena;
	struct ini_section *first, *section;
	/* The last one of @section, or NULL. */
	struct ini_entry *entry;
};

/* The part of @text before the first @separator. @text becomes what follows it. */
static struct text split(struct text *text, char separator)
{
	const char *found = memchr(text->start, separator, text->length);
	struct text head = { text->start, found ? (size_t)(found - text->start) : text->length };
	size_t used = head.length + (found != NULL);

	*text = (struct text){ text->start + used, text->length - used };
	return text_trim(head);
}

/* A comment starts a line or follows a space, so that a file name may hold ';' or '#'. */
static struct text without_comment(struct text line)
{
	for (size_t i = 0; i < line.length; i++) {
		bool marks = line.start[i] == ';' || line.start[i] == '#';

		if (marks && (!i || isblank((unsigned char)line.start[i - 1])))
			return text_trim((struct text){ line.start, i });
	}
	return line;
}

static struct text without_quotes(struct text text)
{
	if (text.length >= 2 && text.start[0] == '"' && text.start[text.length - 1] == '"')
		return (struct text){ text.start + 1, text.length - 2 };
	return text;
}

static struct sl_error *add_section(struct parser *parser, struct text name)
{
	struct ini_section *section = arena_alloc(parser->arena, sizeof(*section));

	if (!section)
		return error_no_memory();
	section->path = parser->path;
	section->name = arena_copy(parser->arena, name.start, name.length);
	if (!section->name)
		return error_no_memory();
	*(parser->section ? &parser->section->next : &parser->first) = section;
	parser->section = section;
	parser->entry = NULL;
	return NULL;
}

static struct sl_error *add_entry(struct parser *parser, struct text line)
{
	struct ini_entry *entry = arena_alloc(parser->arena, sizeof(*entry));
	struct text key_and_suffix = split(&line, '=');
	struct text key = split(&key_and_suffix, '(');
	struct text value = without_quotes(text_trim(line));

	if (!entry)
		return error_no_memory();
	entry->key = arena_copy(parser->arena, key.start, key.length);
	entry->value = arena_copy(parser->arena, value.start, value.length);
	if (!entry->key || !entry->value)
		return error_no_memory();
	*(parser->entry ? &parser->entry->next : &parser->section->entries) = entry;
	parser->entry = entry;
	return NULL;
}

static struct sl_error *add_line(struct parser *parser, struct text line, size_t number)
{
	if (!line.length)
		return NULL;
	if (line.start[0] == '[' && line.start[line.length - 1] == ']')
		return add_section(parser,
				   text_trim((struct text){ line.start + 1, line.length - 2 }));
	if (parser->section && memchr(line.start, '=', line.length))
		return add_entry(parser, line);
	return error_create(SL_ERROR_INPUT, "%s:%zu: expected a [section]%s", parser->path, number,
			    parser->section ? " or key=value" : "");
}

static struct sl_error *parse_file(struct parser *parser, const struct mapped_file *file)
{
	struct sl_error *error;
	struct lines lines;
	struct text line;

	if (file->size_bytes > (size_t)INI_MAX_MIB << 20)
		return error_create(SL_ERROR_INPUT,
				    "%s: is over %d MiB, the limit for an .ini file", parser->path,
				    INI_MAX_MIB);
	error = lines_init(&lines, parser->path, file->bytes, file->size_bytes);
	while (!error && lines_next(&lines, &line))
		error = add_line(parser, without_comment(line), lines.number);
	return error;
}

struct sl_error *ini_read(struct vfs *vfs, const char *path, struct arena *arena,
			  const struct ini_section **ret)
{
	struct parser parser = { .path = path, .arena = arena };
	struct mapped_file file;
	struct sl_error *error = vfs_map(vfs, path, &file);

	if (!error)
		error = parse_file(&parser, &file);
	file_unmap(&file);
	*ret = parser.first;
	return error;
}

struct sl_error *ini_read_list(const char *name, const char *list, struct arena *arena,
			       const struct ini_section **ret)
{
	struct parser parser = { .path = name, .arena = arena };
	struct text rest = { list, strlen(list) };
	struct sl_error *error = add_section(&parser, (struct text){ "", 0 });

	*ret = parser.first;
	if (!parser.section)
		return error;
	while (!error && rest.length) {
		struct text item = split(&rest, ',');

		if (memchr(item.start, '=', item.length))
			error = add_entry(&parser, item);
		else if (item.length)
			error = error_create(SL_ERROR_USAGE, "%s: \"%.*s\" is not NAME=VALUE", name,
					     (int)item.length, item.start);
	}
	return error;
}

const struct ini_section *ini_section(const struct ini_section *first, const char *name)
{
	while (first && strcasecmp(first->name, name) != 0)
		first = first->next;
	return first;
}

const char *ini_value(const struct ini_section *section, const char *key)
{
	ini_for_each(entry, section) {
		if (strcasecmp(entry->key, key) == 0)
			return entry->value;
	}
	return NULL;
}

struct sl_error *ini_require(const struct ini_section *section, const char *key, const char **ret)
{
	*ret = ini_value(section, key);
	if (*ret && **ret)
		return NULL;
	return error_create(SL_ERROR_INPUT, "%s: [%s] needs a line %s=...", section->path,
			    section->name, key);
}

struct sl_error *ini_number(const struct ini_section *section, const char *key, uint64_t *ret)
{
	const char *value = ini_value(section, key);

	if (!value || ini_parse_number(value, ret))
		return NULL;
	return error_create(SL_ERROR_INPUT,
			    "%s: %s is \"%.40s\"; write a number, such as 0x1c1 or 449",
			    section->path, key, value);
}

bool ini_list_has(const char *list, const char *item)
{
	struct text rest = { list, strlen(list) };
	size_t length = strlen(item);

	while (rest.length) {
		struct text next = split(&rest, ',');

		if (next.length == length && strncasecmp(next.start, item, length) == 0)
			return true;
	}
	return false;
}

bool ini_parse_number(const char *text, uint64_t *ret)
{
	char *end;

	if (!isdigit((unsigned char)text[0]))
		return false;
	errno = 0;
	*ret = strtoull(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10);
	return !errno && !*end;
}

static bool respell(void *context, const char *name)
{
	if (strcasecmp(name, context) != 0)
		return false;
	memcpy(context, name, strlen(name) + 1);
	return true;
}

/* If there is no file at @path, respells its last part as a file that differs only in case. */
static void match_letter_case(const struct vfs *vfs, char *path)
{
	char *slash = strrchr(path, '/');

	if (!slash || vfs_has(vfs, path))
		return;
	*slash = '\0';
	vfs_list(vfs, path, respell, slash + 1);
	*slash = '/';
}

const char *ini_file_path(const struct vfs *vfs, const char *folder, const char *name,
			  struct arena *arena)
{
	char *path = name[0] == '/' ? arena_format(arena, "%s", name) :
				      arena_format(arena, "%s/%s", folder, name);

	if (!path)
		return NULL;
	/* A debugger on Windows writes its own separators. */
	for (char *at = path + strlen(path) - strlen(name); *at; at++) {
		if (*at == '\\')
			*at = '/';
	}
	match_letter_case(vfs, path);
	return path;
}
