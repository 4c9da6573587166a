/* Shows packets in libopencsd's words. */
#include "decode/ocsd/ocsd.h"
#include "decode/ocsd/tree.h"

struct lister {
	struct tree tree;
	packet_visitor visit;
	void *context;
	bool stopped;
};

static void show_packet(struct tree *tree, const struct tree_packet *packet)
{
	static const char separator[] = " : ";
	struct lister *lister = (struct lister *)tree;
	char line[512] = "";
	struct listed_packet listed = {
		.source = tree->source,
		.position = packet->position,
		.bytes = packet->bytes,
		.size_bytes = packet->size_bytes,
		.type = line,
		.text = "",
	};
	char *type_end;

	if (lister->stopped)
		return;
	if (ocsd_pkt_str(tree->protocol, packet->fields, line, sizeof(line)) != OCSD_OK)
		listed.type = "UNKNOWN";
	type_end = strstr(line, separator);
	if (type_end) {
		*type_end = '\0';
		listed.text = type_end + strlen(separator);
	}
	lister->stopped = !lister->visit(lister->context, &listed);
}

struct sl_error *ocsd_lister_create(const struct trace_source *source, packet_visitor visit,
				    void *context, struct decoder **ret)
{
	static const struct tree_client client = { .packet = show_packet };
	struct sl_error *error = tree_create(source, &client, sizeof(struct lister), ret);
	struct lister *lister;

	if (error)
		return error;
	lister = (struct lister *)*ret;
	lister->visit = visit;
	lister->context = context;
	return NULL;
}
