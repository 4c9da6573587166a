/* The part of QEMU's plugin interface that we use, from 7.2 to 10.2. Debian ships no header. */
#ifndef EMULATE_PLUGIN_QEMU_API_H
#define EMULATE_PLUGIN_QEMU_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define QEMU_EXPORT __attribute__((visibility("default")))
/* The callback neither reads nor writes registers through the interface. */
#define QEMU_NO_REGISTERS 0
#define QEMU_READS_REGISTERS 1
#define QEMU_LOADS_AND_STORES 3

struct qemu_block;
struct qemu_insn;

typedef void qemu_executed_fn(unsigned vcpu, void *data);
typedef void qemu_accessed_fn(unsigned vcpu, uint32_t info, uint64_t address, void *data);
typedef void qemu_translated_fn(uint64_t plugin, struct qemu_block *block);
typedef void qemu_syscall_fn(uint64_t plugin, unsigned vcpu, int64_t number, uint64_t a0,
			     uint64_t a1, uint64_t a2, uint64_t a3, uint64_t a4, uint64_t a5,
			     uint64_t a6, uint64_t a7);
typedef void qemu_returned_fn(uint64_t plugin, unsigned vcpu, int64_t number, int64_t result);

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, qemu_translated_fn *callback);
void qemu_plugin_register_atexit_cb(uint64_t plugin, void (*callback)(uint64_t plugin, void *data),
				    void *data);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t plugin, qemu_syscall_fn *callback);
void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t plugin, qemu_returned_fn *callback);
void qemu_plugin_register_vcpu_tb_exec_cb(struct qemu_block *block, qemu_executed_fn *callback,
					  int flags, void *data);
void qemu_plugin_register_vcpu_insn_exec_cb(struct qemu_insn *insn, qemu_executed_fn *callback,
					    int flags, void *data);
void qemu_plugin_register_vcpu_mem_cb(struct qemu_insn *insn, qemu_accessed_fn *callback, int flags,
				      int kinds, void *data);
bool qemu_plugin_mem_is_store(uint32_t info);
size_t qemu_plugin_tb_n_insns(const struct qemu_block *block);
uint64_t qemu_plugin_tb_vaddr(const struct qemu_block *block);
struct qemu_insn *qemu_plugin_tb_get_insn(const struct qemu_block *block, size_t index);
void *qemu_plugin_insn_haddr(const struct qemu_insn *insn);
const char *qemu_plugin_path_to_binary(void);
uint64_t qemu_plugin_start_code(void);
uint64_t qemu_plugin_end_code(void);

/* GLib's GArray and GByteArray. */
struct glib_array {
	void *items;
	unsigned count;
};

struct glib_array *g_byte_array_sized_new(unsigned room_bytes);
void g_byte_array_unref(struct glib_array *bytes);

struct qemu_register_name {
	struct qemu_register *handle;
	const char *name, *feature;
};

/* Since 9.0. */
__attribute__((weak)) struct glib_array *qemu_plugin_get_registers(void);
__attribute__((weak)) int qemu_plugin_read_register(struct qemu_register *handle,
						    struct glib_array *to);

/* What QEMU looks for in a plugin. */
extern QEMU_EXPORT int qemu_plugin_version;
QEMU_EXPORT int qemu_plugin_install(uint64_t plugin, const void *info, int argc, char **argv);

#endif
