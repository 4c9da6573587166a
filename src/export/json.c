#include "export/json.h"

#include <inttypes.h>

static void begin_value(struct json *json, const char *name)
{
	if (json->needs_comma)
		output_write(json->output, ",", 1);
	if (name)
		output_print(json->output, "\"%s\":", name);
	json->needs_comma = true;
}

void json_open(struct json *json, const char *name, char bracket)
{
	begin_value(json, name);
	output_write(json->output, &bracket, 1);
	json->needs_comma = false;
}

void json_close(struct json *json, char bracket)
{
	output_write(json->output, &bracket, 1);
	json->needs_comma = true;
}

void json_number(struct json *json, const char *name, uint64_t value)
{
	begin_value(json, name);
	output_print(json->output, "%" PRIu64, value);
}

void json_numbers(struct json *json, const uint64_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		json_number(json, NULL, values[i]);
}

void json_text(struct json *json, const char *name, const char *text)
{
	begin_value(json, name);
	if (!text) {
		output_print(json->output, "null");
		return;
	}
	output_write(json->output, "\"", 1);
	for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
		if (*at < ' ' || *at == '"' || *at == '\\' || *at == '<')
			output_print(json->output, "\\u%04x", *at);
		else
			output_write(json->output, at, 1);
	}
	output_write(json->output, "\"", 1);
}
