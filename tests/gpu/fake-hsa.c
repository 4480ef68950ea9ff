/* SPDX-License-Identifier: GPL-2.0-or-later */

/*
 * libhsa-runtime64.so.1. Agent 1 is the host, GPUs follow, and agent 999 is the host's second NUMA
 * node. A pool is ten times its agent, plus its flags. Signals and kernel objects are pointers.
 */

#include <stdio.h>

#include "base/macro.h"
#include "fake.h"
#include "hsa-abi.h"

#define HOST_AGENT 1
#define SECOND_HOST_AGENT 999
#define UNCACHED HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_EXTENDED_SCOPE_FINE_GRAINED
#define COARSE HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED
#define FINE HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED
#define ARGUMENTS HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT

struct signal {
	int64_t value;
	struct queue *doorbell_of;
	struct queue *running_on;
};

struct queue {
	hsa_queue_t visible;
	int gpu;
	uint64_t index;
	struct signal doorbell;
	hsa_queue_callback *on_error;
};

static struct signal signals[128];
static struct queue queues[128];
static size_t signal_count, queue_count;

static int gpu_of(uint64_t agent)
{
	return agent == HOST_AGENT || agent == SECOND_HOST_AGENT ? FAKE_HOST
								 : (int)(agent - HOST_AGENT - 1);
}

static const char *chip(void)
{
	return getenv("FAKE_CHIP") ?: "gfx1201";
}

static bool has_uncached_pool(void)
{
	return !streq(chip(), "gfx1201") && !fake_lies("old-rocm");
}

static void *pointer_of(uint64_t handle)
{
	return (void *)(uintptr_t)handle; // NOLINT(performance-no-int-to-ptr)
}

static int give(void *ret_value, uint32_t value)
{
	*(uint32_t *)ret_value = value;
	return HSA_STATUS_SUCCESS;
}

int hsa_init(void)
{
	fake_start();
	if (getenv("HSA_ENABLE_SDMA") || getenv("HSA_ENABLE_PEER_SDMA") ||
	    getenv("HSA_REV_COPY_DIR"))
		abort(); /* a copy would not run on the source's engine */
	return fake_gpu_count() ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR_OUT_OF_RESOURCES;
}

int hsa_iterate_agents(hsa_visitor *visit, void *data)
{
	int count = getenv("ROCR_VISIBLE_DEVICES") ? 0 : fake_gpu_count();

	for (int agent = HOST_AGENT; agent <= HOST_AGENT + count; agent++)
		visit((hsa_handle){ (uint64_t)agent }, data);
	return HSA_STATUS_SUCCESS;
}

int hsa_agent_get_info(hsa_handle agent, int attribute, void *ret_value)
{
	if (attribute == HSA_AGENT_INFO_DEVICE)
		return give(ret_value,
			    agent.handle == HOST_AGENT ? HSA_DEVICE_TYPE_CPU : HSA_DEVICE_TYPE_GPU);
	if (attribute == HSA_AGENT_INFO_NAME) {
		snprintf(ret_value, 64, "%s", fake_lies("no-jit") ? "gfx9999" : chip());
		return HSA_STATUS_SUCCESS;
	}
	if (attribute == HSA_AMD_AGENT_INFO_NEAREST_CPU) {
		*(hsa_handle *)ret_value =
			(hsa_handle){ getenv("FAKE_FAR") ? SECOND_HOST_AGENT : HOST_AGENT };
		return fake_lies("old-rocm") ? HSA_STATUS_ERROR : HSA_STATUS_SUCCESS;
	}

	const char *address = fake_gpu_address(gpu_of(agent.handle));
	if (attribute == HSA_AMD_AGENT_INFO_DOMAIN)
		return give(ret_value, (uint32_t)strtoul(address, NULL, 16));
	return give(ret_value, (uint32_t)(strtoul(address + 5, NULL, 16) << 8 |
					  strtoul(address + 8, NULL, 16) << 3));
}

int hsa_amd_agent_iterate_memory_pools(hsa_handle agent, hsa_visitor *visit, void *data)
{
	visit((hsa_handle){ 10 * agent.handle + COARSE }, data);
	if (gpu_of(agent.handle) != FAKE_HOST && has_uncached_pool())
		visit((hsa_handle){ 10 * agent.handle + UNCACHED }, data);
	if (gpu_of(agent.handle) == FAKE_HOST)
		visit((hsa_handle){ 10 * agent.handle + (FINE | ARGUMENTS) }, data);
	else if (getenv("HSA_FORCE_FINE_GRAIN_PCIE") && !fake_lies("coarse"))
		visit((hsa_handle){ 10 * agent.handle + FINE }, data);
	return HSA_STATUS_SUCCESS;
}

int hsa_amd_memory_pool_get_info(hsa_handle pool, int attribute, void *ret_value)
{
	if (attribute == HSA_AMD_MEMORY_POOL_INFO_SEGMENT)
		return give(ret_value, HSA_AMD_SEGMENT_GLOBAL);
	if (attribute == HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS)
		return give(ret_value, (uint32_t)(pool.handle % 10));
	*(bool *)ret_value = true;
	return HSA_STATUS_SUCCESS;
}

int hsa_amd_agent_memory_pool_get_info(hsa_handle agent, hsa_handle pool, int attribute,
				       void *ret_value)
{
	return give(ret_value, !fake_lies("refuse"));
}

int hsa_amd_memory_pool_allocate(hsa_handle pool, size_t size, uint32_t flags, void **ret)
{
	bool is_cached = pool.handle % 10 == FINE && flags != HSA_AMD_MEMORY_POOL_UNCACHED_FLAG;

	/* An old ROCm takes no flags, and has only cached memory for mailboxes. */
	if (fake_lies("old-rocm") ? flags : is_cached)
		return HSA_STATUS_ERROR;
	if (pool.handle / 10 == SECOND_HOST_AGENT)
		fake_move_near();
	*ret = fake_allocate(gpu_of(pool.handle / 10), size);
	return *ret ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR_OUT_OF_RESOURCES;
}

int hsa_amd_agents_allow_access(uint32_t count, const hsa_handle *agents, const uint32_t *flags,
				const void *pointer)
{
	int owner = fake_owner_of(pointer);

	if (owner == FAKE_HOST)
		return HSA_STATUS_SUCCESS;
	if (count > 1 && fake_lies("unmappable"))
		return HSA_STATUS_ERROR_OUT_OF_RESOURCES;

	/* The list replaces the last. */
	for (int gpu = 0; gpu < fake_gpu_count(); gpu++)
		fake_allow(gpu, owner, false);
	for (uint32_t i = 0; i < count; i++)
		fake_allow(gpu_of(agents[i].handle), owner, true);
	return HSA_STATUS_SUCCESS;
}

int hsa_amd_ipc_memory_create(void *pointer, size_t size, hsa_amd_ipc_memory_t *ret)
{
	return fake_export(pointer, ret) ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR_INVALID_ARGUMENT;
}

int hsa_amd_ipc_memory_attach(const hsa_amd_ipc_memory_t *handle, size_t size, uint32_t count,
			      const hsa_handle *agents, void **ret_pointer)
{
	*ret_pointer = fake_attach(gpu_of(agents[0].handle), handle);
	return *ret_pointer ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR_INVALID_ARGUMENT;
}

int hsa_amd_ipc_memory_detach(void *pointer)
{
	fake_detach(pointer);
	return HSA_STATUS_SUCCESS;
}

int hsa_amd_memory_async_copy(void *to, hsa_handle to_agent, const void *from,
			      hsa_handle from_agent, size_t size, uint32_t count,
			      const hsa_handle *after, hsa_handle done)
{
	struct signal *signal = pointer_of(done.handle);

	signal->value = fake_copy(to, from, size) ? signal->value - 1 : -1;
	return HSA_STATUS_SUCCESS;
}

int hsa_signal_create(int64_t value, uint32_t count, const hsa_handle *consumers, hsa_handle *ret)
{
	ret->handle = (uintptr_t)&signals[signal_count++];
	return HSA_STATUS_SUCCESS;
}

static void dispatch(struct queue *queue, uint64_t index)
{
	hsa_kernel_dispatch_packet_t *packets = queue->visible.base_address;
	hsa_kernel_dispatch_packet_t *packet = &packets[index % queue->visible.size];
	const char *kernel = pointer_of(packet->kernel_object);
	const uint64_t *arguments = packet->kernarg_address;

	if (packet->header != 0x1502 || packet->setup != 1 ||
	    (startswith(kernel, "move") && arguments[3] != packet->grid_size_x))
		abort();
	if (!fake_launch(queue->gpu, kernel, arguments))
		queue->on_error(HSA_STATUS_ERROR, &queue->visible, NULL);
	((struct signal *)pointer_of(packet->completion_signal.handle))->running_on = queue;
	packet->header = 1; /* invalid */
}

void hsa_signal_store_screlease(hsa_handle handle, int64_t value)
{
	struct signal *signal = pointer_of(handle.handle);

	signal->value = value;
	if (signal->doorbell_of)
		dispatch(signal->doorbell_of, (uint64_t)value);
}

int64_t hsa_signal_wait_scacquire(hsa_handle handle, int condition, int64_t value, uint64_t timeout,
				  int wait_state)
{
	struct signal *signal = pointer_of(handle.handle);

	if (signal->running_on) {
		fake_wait(STEAL(signal->running_on)->gpu);
		signal->value--;
	}
	return signal->value;
}

int hsa_queue_create(hsa_handle agent, uint32_t size, uint32_t type, hsa_queue_callback *on_error,
		     void *data, uint32_t private_size, uint32_t group_size, hsa_queue_t **ret)
{
	struct queue *queue = &queues[queue_count++];

	*queue = (struct queue){
		.visible.base_address = calloc(size, sizeof(hsa_kernel_dispatch_packet_t)),
		.visible.doorbell_signal = { (uintptr_t)&queue->doorbell },
		.visible.size = size,
		.gpu = gpu_of(agent.handle),
		.doorbell.doorbell_of = queue,
		.on_error = on_error,
	};
	*ret = &queue->visible;
	return HSA_STATUS_SUCCESS;
}

uint64_t hsa_queue_add_write_index_relaxed(const hsa_queue_t *queue, uint64_t count)
{
	return __atomic_fetch_add(&((struct queue *)queue)->index, count, __ATOMIC_RELAXED);
}

int hsa_code_object_reader_create_from_memory(const void *code, size_t size, hsa_handle *ret)
{
	*ret = (hsa_handle){};
	return memmem(code, size, chip(), strlen(chip())) ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR;
}

int hsa_executable_create_alt(int profile, int rounding, const char *options, hsa_handle *ret)
{
	*ret = (hsa_handle){};
	return HSA_STATUS_SUCCESS;
}

int hsa_executable_load_agent_code_object(hsa_handle executable, hsa_handle agent,
					  hsa_handle reader, const char *options,
					  hsa_handle *ret_loaded)
{
	return HSA_STATUS_SUCCESS;
}

int hsa_executable_freeze(hsa_handle executable, const char *options)
{
	return HSA_STATUS_SUCCESS;
}

int hsa_executable_get_symbol_by_name(hsa_handle executable, const char *name,
				      const hsa_handle *agent, hsa_handle *ret)
{
	ret->handle = (uintptr_t)strdup(name);
	return strstr(name, ".kd") ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR;
}

int hsa_executable_symbol_get_info(hsa_handle symbol, int attribute, void *ret_value)
{
	*(uint64_t *)ret_value = symbol.handle;
	return HSA_STATUS_SUCCESS;
}
