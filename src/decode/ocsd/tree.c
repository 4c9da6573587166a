#include "decode/ocsd/tree.h"

#include <pthread.h>

#include "base/error.h"

#if defined(__SANITIZE_ADDRESS__)
#define CHECKS_LEAKS
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define CHECKS_LEAKS
#endif
#endif

#ifdef CHECKS_LEAKS
#include <sanitizer/lsan_interface.h>
#endif

/* Keeps every index that a call reports well within 31 bits of the decoder's position. */
#define FEED_LIMIT_BYTES (1U << 24)
/* libopencsd wants a valid one, though a tree with one source never looks at it. */
#define ANY_TRACE_ID 0x10

/*
 * libopencsd keeps unguarded lists of its trees, their callbacks and their names for its one
 * logger. Building or destroying a tree changes them. Decoding does not, once the logger is off.
 */
static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t library_silenced = PTHREAD_ONCE_INIT;

static void silence_library(void)
{
	ocsd_def_errlog_init(OCSD_ERR_SEV_NONE, 0);
}

uint64_t tree_position(const struct tree *tree, ocsd_trc_index_t index)
{
	uint64_t near = tree->decoder.position;

	return near + (uint64_t)(int64_t)(int32_t)((uint32_t)index - (uint32_t)near);
}

static void monitor(const void *context, const ocsd_datapath_op_t operation,
		    const ocsd_trc_index_t index, const void *fields, const uint32_t size_bytes,
		    const uint8_t *bytes)
{
	struct tree *tree = (struct tree *)context;

	if (operation == OCSD_OP_DATA)
		tree->client->packet(tree,
				     &(struct tree_packet){ fields, tree_position(tree, index),
							    bytes, size_bytes });
}

ocsd_err_t tree_attach_elements(dcd_tree_handle_t handle, FnTraceElemIn element, void *context)
{
	ocsd_err_t status;

#ifdef CHECKS_LEAKS
	__lsan_disable();
#endif
	status = ocsd_dt_set_gen_elem_outfn(handle, element, context);
#ifdef CHECKS_LEAKS
	__lsan_enable();
#endif
	return status;
}

static ocsd_err_t attach_code(struct tree *tree)
{
	return ocsd_dt_add_callback_mem_acc(tree->handle, 0, OCSD_VA_MASK, OCSD_MEM_SPACE_ANY,
					    tree->client->read, tree);
}

bool tree_forget_code(struct tree *tree)
{
	/* The C API has no call for this, but a new accessor starts with an empty cache. */
	ocsd_dt_remove_mem_acc(tree->handle, 0, OCSD_MEM_SPACE_ANY);
	return attach_code(tree) == OCSD_OK;
}

static ocsd_err_t build(struct tree *tree)
{
	struct unit_config config = unit_config_of(tree->source, ANY_TRACE_ID);
	/* Left to itself, it would go on parsing after a bad packet, and could miss an A-sync. */
	int flags = tree->client->element ?
			    OCSD_CREATE_FLG_FULL_DECODER | OCSD_OPFLG_PKTDEC_HALT_BAD_PKTS :
			    OCSD_CREATE_FLG_PACKET_PROC;
	unsigned char id;
	ocsd_err_t status;

	tree->protocol = config.protocol;
	tree->handle = ocsd_create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0);
	if (!tree->handle)
		return OCSD_ERR_MEM;
	status = ocsd_dt_create_decoder(tree->handle, config.decoder_name, flags, &config.registers,
					&id);
	if (!status)
		status = ocsd_dt_attach_packet_callback(tree->handle, id, OCSD_C_API_CB_PKT_MON,
							(void *)monitor, tree);
	if (status || !tree->client->element)
		return status;
	status = tree_attach_elements(tree->handle, tree->client->element, tree);
	return status ? status : attach_code(tree);
}

static ocsd_datapath_resp_t signal_tree(struct tree *tree, ocsd_datapath_op_t operation)
{
	return ocsd_dt_process_data(tree->handle, operation, 0, 0, NULL, NULL);
}

static void report_failure(struct tree *tree)
{
	if (tree->client->failed)
		tree->client->failed(tree, tree->decoder.position);
}

static void feed(struct decoder *decoder, const uint8_t *bytes, size_t size_bytes)
{
	struct tree *tree = (struct tree *)decoder;

	while (size_bytes) {
		uint32_t offered = (uint32_t)MIN(size_bytes, FEED_LIMIT_BYTES);
		uint32_t used = 0;
		ocsd_datapath_resp_t response = ocsd_dt_process_data(
			tree->handle, OCSD_OP_DATA, (ocsd_trc_index_t)decoder->position, offered,
			bytes, &used);

		/* No callback of ours asks it to wait, so it stops short only when it fails. */
		used = MIN(MAX(used, 1), offered);
		decoder->position += used;
		bytes += used;
		size_bytes -= used;
		if (OCSD_DATA_RESP_IS_FATAL(response)) {
			report_failure(tree);
			signal_tree(tree, OCSD_OP_RESET);
		}
	}
}

void tree_finish(struct decoder *decoder)
{
	struct tree *tree = (struct tree *)decoder;

	if (OCSD_DATA_RESP_IS_FATAL(signal_tree(tree, OCSD_OP_EOT)))
		report_failure(tree);
	signal_tree(tree, OCSD_OP_RESET);
}

static void destroy(struct decoder *decoder)
{
	struct tree *tree = (struct tree *)decoder;

	pthread_mutex_lock(&library_lock);
	if (tree->handle)
		ocsd_destroy_dcd_tree(tree->handle);
	pthread_mutex_unlock(&library_lock);
	free(tree);
}

static struct sl_error *refusal(const struct trace_source *source, ocsd_err_t status)
{
	char reason[256];

	if (status == OCSD_ERR_MEM)
		return error_no_memory();
	ocsd_err_str(status, reason, sizeof(reason));
	reason[strcspn(reason, ";")] = '\0';
	return error_create(SL_ERROR_UNSUPPORTED,
			    "%s: libopencsd %s cannot decode %s trace with these registers (%s); "
			    "record without data trace or conditional-instruction trace",
			    source->name, ocsd_get_version_str(), protocol_name(source->protocol),
			    reason);
}

struct sl_error *tree_create(const struct trace_source *source, const struct tree_client *client,
			     size_t size_bytes, struct decoder **ret)
{
	struct tree *tree = calloc(1, size_bytes);
	ocsd_err_t status;

	if (!tree)
		return error_no_memory();
	tree->decoder = (struct decoder){ .feed = feed, .finish = tree_finish, .destroy = destroy };
	tree->client = client;
	tree->source = source;

	pthread_once(&library_silenced, silence_library);
	pthread_mutex_lock(&library_lock);
	status = build(tree);
	pthread_mutex_unlock(&library_lock);
	if (status) {
		destroy(&tree->decoder);
		return refusal(source, status);
	}
	*ret = &tree->decoder;
	return NULL;
}
