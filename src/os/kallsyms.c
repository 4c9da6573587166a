#include "os/kallsyms.h"

bool kallsyms_next(struct lines *lines, struct kallsyms_line *ret)
{
	struct text line;

	while (lines_next(lines, &line)) {
		if (!text_take_hex(&line, &ret->address) || !ret->address)
			continue;
		struct text kind = text_take_word(&line);

		ret->name = text_take_word(&line);
		if (kind.length != 1 || !ret->name.length || ret->name.start[0] == '$')
			continue;
		ret->kind = kind.start[0];
		ret->module = line.length > 2 ? (struct text){ line.start + 1, line.length - 2 } :
						(struct text){ "", 0 };
		return true;
	}
	return false;
}

/* There are some 200,000 lines, so only those that have the name in them are read. */
uint64_t kallsyms_address(const char *text, const char *name)
{
	for (const char *at = text; *at && (at = strstr(at, name));) {
		struct lines lines = { .at = at, .end = at + strcspn(at, "\n") };
		struct kallsyms_line line;

		while (lines.at > text && lines.at[-1] != '\n')
			lines.at--;
		if (kallsyms_next(&lines, &line) && text_equals(line.name, name))
			return line.address;
		at = lines.end + !!*lines.end;
	}
	return 0;
}
