/* The part of QEMU's plugin interface that is the same in 7.2 and 10.2. Neither ships a header. */
#ifndef EMULATE_PLUGIN_QEMU_API_H
#define EMULATE_PLUGIN_QEMU_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define QEMU_EXPORT __attribute__((visibility("default")))
/* The callback neither reads nor writes registers through the interface. */
#define QEMU_NO_REGISTERS 0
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

/* Never called: only the newer interface has it. */
__attribute__((weak)) void *qemu_plugin_scoreboard_new(size_t element_bytes);

/* What QEMU looks for in a plugin. */
extern QEMU_EXPORT int qemu_plugin_version;
QEMU_EXPORT int qemu_plugin_install(uint64_t plugin, const void *info, int argc, char **argv);

#endif
