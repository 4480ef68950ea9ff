/* SPDX-License-Identifier: GPL-2.0-or-later */

/* libcuda.so.1. A context is its GPU's slot here, and so is that GPU's one stream. */

#include "base/macro.h"
#include "cuda-abi.h"
#include "fake.h"

#define CUDA_ERROR_INVALID_VALUE 1
#define CUDA_ERROR_TOO_MANY_PEERS 711
#define MOST_PEERS 8

static struct context {
	int error;
} contexts[128], *current;

static int gpu_of(const void *context)
{
	return (int)((const struct context *)context - contexts);
}

static void *pointer_of(uint64_t address)
{
	return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

static int status_of(bool worked)
{
	return worked ? CUDA_SUCCESS : CUDA_ERROR_ILLEGAL_ADDRESS;
}

int cuInit(unsigned flags)
{
	fake_start();
	return fake_gpu_count() && !getenv("CUDA_VISIBLE_DEVICES") ? CUDA_SUCCESS
								   : CUDA_ERROR_NO_DEVICE;
}

int cuGetErrorName(int error, const char **ret_name)
{
	*ret_name = error == CUDA_ERROR_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS"
							: "CUDA_ERROR_OTHER";
	return CUDA_SUCCESS;
}

int cuDeviceGetByPCIBusId(int *ret_device, const char *address)
{
	*ret_device = fake_gpu_at(address);
	return *ret_device == FAKE_HOST ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

int cuDeviceGetAttribute(int *ret_value, int attribute, int device)
{
	*ret_value = fake_lies("prohibited") ? CU_COMPUTEMODE_PROHIBITED : 0;
	return CUDA_SUCCESS;
}

int cuDeviceCanAccessPeer(int *ret_can, int device, int peer)
{
	*ret_can = !fake_lies("refuse");
	return CUDA_SUCCESS;
}

int cuDevicePrimaryCtxRetain(void **ret_context, int device)
{
	*ret_context = &contexts[device];
	return CUDA_SUCCESS;
}

int cuCtxSetCurrent(void *context)
{
	current = context;
	return CUDA_SUCCESS;
}

int cuCtxEnablePeerAccess(void *peer_context, unsigned flags)
{
	if (fake_count_peers(gpu_of(current)) == MOST_PEERS)
		return CUDA_ERROR_TOO_MANY_PEERS;
	fake_allow(gpu_of(current), gpu_of(peer_context), true);
	return CUDA_SUCCESS;
}

int cuCtxDisablePeerAccess(void *peer_context)
{
	fake_allow(gpu_of(current), gpu_of(peer_context), false);
	return CUDA_SUCCESS;
}

int cuIpcGetMemHandle(CUipcMemHandle *ret_handle, uint64_t pointer)
{
	return fake_export(pointer_of(pointer), ret_handle) ? CUDA_SUCCESS
							    : CUDA_ERROR_INVALID_VALUE;
}

int cuIpcOpenMemHandle_v2(uint64_t *ret_pointer, CUipcMemHandle handle, unsigned flags)
{
	*ret_pointer = (uintptr_t)fake_attach(gpu_of(current), &handle);
	return *ret_pointer && flags == CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS
		       ? CUDA_SUCCESS
		       : CUDA_ERROR_INVALID_VALUE;
}

int cuIpcCloseMemHandle(uint64_t pointer)
{
	fake_detach(pointer_of(pointer));
	return CUDA_SUCCESS;
}

int cuMemAlloc_v2(uint64_t *ret_pointer, size_t size)
{
	*ret_pointer = (uintptr_t)fake_allocate(gpu_of(current), size);
	return *ret_pointer ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

int cuMemHostAlloc(void **ret_pointer, size_t size, unsigned flags)
{
	*ret_pointer = fake_allocate(FAKE_HOST, size);
	return CUDA_SUCCESS;
}

int cuMemcpyHtoD_v2(uint64_t to, const void *from, size_t size)
{
	return status_of(fake_copy(pointer_of(to), from, size));
}

int cuMemcpyDtoH_v2(void *to, uint64_t from, size_t size)
{
	return status_of(fake_copy(to, pointer_of(from), size));
}

int cuMemcpyPeerAsync(uint64_t to, void *to_context, uint64_t from, void *from_context, size_t size,
		      void *stream)
{
	((struct context *)stream)->error =
		status_of(fake_copy(pointer_of(to), pointer_of(from), size));
	return CUDA_SUCCESS;
}

int cuStreamCreate(void **ret_stream, unsigned flags)
{
	*ret_stream = current;
	return CUDA_SUCCESS;
}

int cuStreamSynchronize(void *stream)
{
	fake_wait(gpu_of(stream));
	return ((struct context *)stream)->error;
}

int cuModuleLoadDataEx(void **ret_module, const void *image, unsigned option_count, int *options,
		       void **values)
{
	*ret_module = (void *)image;
	return status_of(!fake_lies("no-jit"));
}

int cuModuleGetFunction(void **ret_function, void *module, const char *name)
{
	char *entry = module;

	while ((entry = strstr(entry + 1, ".entry ")) &&
	       !startswith(entry + strlen(".entry "), name))
		continue;
	*ret_function = (void *)name;
	return status_of(entry);
}

int cuLaunchKernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
		   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
		   void *stream, void **arguments, void **extra)
{
	uint64_t values[4];

	for (size_t i = 0; i < ELEMENTS(values); i++)
		values[i] = *(const uint64_t *)arguments[i];
	if (stream != current ||
	    (streq(function, "move") && values[3] != (uint64_t)grid_x * block_x))
		abort();
	current->error = status_of(fake_launch(gpu_of(current), function, values));
	return CUDA_SUCCESS;
}
