/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The part of ROCm's HSA runtime that we use. A test holds it against hsa.h and hsa_ext_amd.h. */

#include <stddef.h>
#include <stdint.h>

enum {
	HSA_STATUS_SUCCESS = 0,
	HSA_STATUS_ERROR = 0x1000,
	HSA_STATUS_ERROR_INVALID_ARGUMENT = 0x1001,
	HSA_STATUS_ERROR_INVALID_ALLOCATION = 0x1003,
	HSA_STATUS_ERROR_OUT_OF_RESOURCES = 0x1008,

	HSA_AGENT_INFO_NAME = 0,
	HSA_AGENT_INFO_DEVICE = 17,
	HSA_AMD_AGENT_INFO_BDFID = 0xA006,
	HSA_AMD_AGENT_INFO_DOMAIN = 0xA00F,
	HSA_DEVICE_TYPE_CPU = 0,
	HSA_DEVICE_TYPE_GPU = 1,

	HSA_AMD_MEMORY_POOL_INFO_SEGMENT = 0,
	HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS = 1,
	HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED = 5,
	HSA_AMD_SEGMENT_GLOBAL = 0,
	HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT = 1,
	HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED = 2,
	HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED = 4,
	HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS = 0,
	HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED = 0,

	HSA_PROFILE_FULL = 1,
	HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT = 0,
	HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT = 22,
	HSA_QUEUE_TYPE_SINGLE = 1,
	HSA_SIGNAL_CONDITION_LT = 2,
	HSA_WAIT_STATE_ACTIVE = 1,

	HSA_PACKET_TYPE_KERNEL_DISPATCH = 2,
	HSA_PACKET_HEADER_BARRIER = 8,
	HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE = 9,
	HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE = 11,
	HSA_FENCE_SCOPE_SYSTEM = 2,
};

/* From releases after ROCm 5.2, whose headers the test uses. */
#define HSA_AMD_AGENT_INFO_NEAREST_CPU 0xA113
#define HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_EXTENDED_SCOPE_FINE_GRAINED 8
#define HSA_AMD_MEMORY_POOL_UNCACHED_FLAG 8

/* An agent, pool, signal, reader, executable or symbol. */
typedef struct {
	uint64_t handle;
} hsa_handle;

typedef struct {
	uint32_t type;
	uint32_t features;
	void *base_address;
	hsa_handle doorbell_signal;
	uint32_t size;
	uint32_t reserved1;
	uint64_t id;
} hsa_queue_t;

typedef struct {
	uint16_t header;
	uint16_t setup;
	uint16_t workgroup_size_x;
	uint16_t workgroup_size_y;
	uint16_t workgroup_size_z;
	uint16_t reserved0;
	uint32_t grid_size_x;
	uint32_t grid_size_y;
	uint32_t grid_size_z;
	uint32_t private_segment_size;
	uint32_t group_segment_size;
	uint64_t kernel_object;
	void *kernarg_address;
	uint64_t reserved2;
	hsa_handle completion_signal;
} hsa_kernel_dispatch_packet_t;

typedef struct {
	uint32_t handle[8];
} hsa_amd_ipc_memory_t;

typedef int hsa_visitor(hsa_handle item, void *data);
typedef void hsa_queue_callback(int status, hsa_queue_t *queue, void *data);

int hsa_init(void);
int hsa_iterate_agents(hsa_visitor *visit, void *data);
int hsa_agent_get_info(hsa_handle agent, int attribute, void *ret_value);
int hsa_signal_create(int64_t value, uint32_t count, const hsa_handle *consumers, hsa_handle *ret);
void hsa_signal_store_screlease(hsa_handle handle, int64_t value);
int64_t hsa_signal_wait_scacquire(hsa_handle handle, int condition, int64_t value, uint64_t timeout,
				  int wait_state);
int hsa_queue_create(hsa_handle agent, uint32_t size, uint32_t type, hsa_queue_callback *on_error,
		     void *data, uint32_t private_size, uint32_t group_size, hsa_queue_t **ret);
uint64_t hsa_queue_add_write_index_relaxed(const hsa_queue_t *queue, uint64_t count);
int hsa_code_object_reader_create_from_memory(const void *code, size_t size, hsa_handle *ret);
int hsa_executable_create_alt(int profile, int rounding, const char *options, hsa_handle *ret);
int hsa_executable_load_agent_code_object(hsa_handle executable, hsa_handle agent,
					  hsa_handle reader, const char *options,
					  hsa_handle *ret_loaded);
int hsa_executable_freeze(hsa_handle executable, const char *options);
int hsa_executable_get_symbol_by_name(hsa_handle executable, const char *name,
				      const hsa_handle *agent, hsa_handle *ret);
int hsa_executable_symbol_get_info(hsa_handle symbol, int attribute, void *ret_value);
int hsa_amd_agent_iterate_memory_pools(hsa_handle agent, hsa_visitor *visit, void *data);
int hsa_amd_memory_pool_get_info(hsa_handle pool, int attribute, void *ret_value);
int hsa_amd_agent_memory_pool_get_info(hsa_handle agent, hsa_handle pool, int attribute,
				       void *ret_value);
int hsa_amd_memory_pool_allocate(hsa_handle pool, size_t size, uint32_t flags, void **ret);
int hsa_amd_agents_allow_access(uint32_t count, const hsa_handle *agents, const uint32_t *flags,
				const void *pointer);
int hsa_amd_memory_async_copy(void *to, hsa_handle to_agent, const void *from,
			      hsa_handle from_agent, size_t size, uint32_t count,
			      const hsa_handle *after, hsa_handle done);
int hsa_amd_ipc_memory_create(void *pointer, size_t size, hsa_amd_ipc_memory_t *ret);
int hsa_amd_ipc_memory_attach(const hsa_amd_ipc_memory_t *handle, size_t size, uint32_t count,
			      const hsa_handle *agents, void **ret_pointer);
int hsa_amd_ipc_memory_detach(void *pointer);
