#include "analysis/events/address.h"

#include "engine/gaps.h"

/* The decoder has told versions of code apart at an event's own addresses, as the records may not.
 */
static bool place_at_point(struct sl_point point, uint64_t address, struct placement *ret)
{
	const struct interned_location *location = (const struct interned_location *)point.location;

	if (!location || !location->code)
		return false;
	*ret = (struct placement){ .code = location->code,
				   .bias = point.address - location->offset,
				   .start = address,
				   .end = UINT64_MAX };
	return true;
}

static bool has_bytes(const struct placement *place, uint64_t address)
{
	struct code_span span;

	return code_span_at(place->code, address - place->bias, &span) == GAP_NONE;
}

static enum gap_reason find(const struct run_options *run, const struct fragment *fragment,
			    const struct sl_event *event, uint64_t address, struct placement *ret)
{
	const struct thread *thread = context_thread(event->context);
	struct view view = space_view(run->space, thread ? thread->history : HISTORY_KERNEL,
				      fragment_events(fragment));
	enum gap_reason reason = space_find(run->space, &view, address, ret);
	bool is_in_range = event->type == SL_EVENT_RANGE && address >= event->from.address &&
			   address < event->end;

	if (reason != GAP_AMBIGUOUS)
		return reason;
	if ((address == event->from.address || is_in_range) &&
	    place_at_point(event->from, address, ret) && has_bytes(ret, address)) {
		ret->end = is_in_range ? event->end : UINT64_MAX;
		return GAP_NONE;
	}
	if (address == event->to.address && place_at_point(event->to, address, ret))
		return GAP_NONE;
	ret->code = NULL;
	return reason;
}

struct sl_error *address_describe(const struct run_options *run, struct debug *debug,
				  const struct fragment *fragment, const struct sl_event *event,
				  uint64_t address, struct sl_address *ret)
{
	struct placement place = { 0 };
	enum gap_reason reason = find(run, fragment, event, address, &place);
	uint64_t offset = address - place.bias;
	struct source_line line = { 0 };
	struct symbol symbol = { 0 };
	struct code_span span;
	struct sl_error *error;

	*ret = (struct sl_address){ 0 };
	if (!reason)
		reason = code_span_at(place.code, offset, &span);
	if (reason) {
		ret->missing = gap_reason_name(reason);
	} else {
		ret->bytes = span.bytes + (offset - span.start);
		ret->size_bytes = MIN(span.end - offset, place.end - address);
	}
	if (!place.code)
		return NULL;
	error = debug_symbol(debug, place.code, offset, &symbol);
	if (!error)
		error = debug_line(debug, place.code, offset, &line);
	ret->dso = code_name(place.code);
	ret->path = code_found_path(place.code);
	ret->has_link_address = code_link_address(place.code, offset, &ret->link_address);
	ret->symbol = symbol.name;
	ret->symbol_offset = symbol.name ? offset - symbol.start : 0;
	ret->file = line.file;
	ret->line = line.file ? line.line : 0;
	return vfs_check(run->recording->vfs, error);
}
