/* A libopencsd decode tree for the bytes of one source: what the decoder and the lister share. */
#ifndef DECODE_OCSD_TREE_H
#define DECODE_OCSD_TREE_H

#include "decode/decoder.h"
#include "decode/ocsd/unit.h"

struct tree;

struct tree_packet {
	/* libopencsd's structure for the protocol. */
	const void *fields;
	uint64_t position;
	const uint8_t *bytes;
	size_t size_bytes;
};

struct tree_client {
	/* Sees each packet before it is decoded. */
	void (*packet)(struct tree *tree, const struct tree_packet *packet);
	/* These three are NULL in a tree that only finds packets. Their context is the tree. */
	FnTraceElemIn element;
	Fn_MemAcc_CB read;
	/* libopencsd gave up at @position. It is then reset, and looks for synchronisation. */
	void (*failed)(struct tree *tree, uint64_t position);
};

/* A client embeds it as its first member. */
struct tree {
	struct decoder decoder;
	const struct tree_client *client;
	const struct trace_source *source;
	dcd_tree_handle_t handle;
	ocsd_trace_protocol_t protocol;
};

/* Allocates a zeroed client of @size_bytes, and fills in its decoder's operations. */
struct sl_error *tree_create(const struct trace_source *source, const struct tree_client *client,
			     size_t size_bytes, struct decoder **ret);
/* The finish operation, for a client that adds to it. */
void tree_finish(struct decoder *decoder);

/*
 * libopencsd 1.3.3 never frees the 32 bytes that it allocates for this callback, and gives no way
 * to. They alone are hidden from the leak checker.
 */
ocsd_err_t tree_attach_elements(dcd_tree_handle_t handle, FnTraceElemIn element, void *context);

/* Widens one of libopencsd's indexes, which may have only 32 bits. */
uint64_t tree_position(const struct tree *tree, ocsd_trc_index_t index);
/* Empties libopencsd's cache of code. False if it can no longer read any. */
bool tree_forget_code(struct tree *tree);

#endif
