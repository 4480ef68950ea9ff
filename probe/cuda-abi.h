/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The part of CUDA's driver API that we use. A test holds it against cuda.h. */

#include <stddef.h>
#include <stdint.h>

enum {
	CUDA_SUCCESS = 0,
	CUDA_ERROR_OUT_OF_MEMORY = 2,
	CUDA_ERROR_STUB_LIBRARY = 34,
	CUDA_ERROR_DEVICE_UNAVAILABLE = 46,
	CUDA_ERROR_NO_DEVICE = 100,
	CUDA_ERROR_INVALID_DEVICE = 101,
	CUDA_ERROR_PEER_ACCESS_UNSUPPORTED = 217,
	CUDA_ERROR_ILLEGAL_ADDRESS = 700,
	CUDA_ERROR_LAUNCH_TIMEOUT = 702,
	CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED = 704,

	CU_DEVICE_ATTRIBUTE_COMPUTE_MODE = 20,
	CU_COMPUTEMODE_PROHIBITED = 2,
	CU_MEMHOSTALLOC_PORTABLE = 1,
	CU_MEMHOSTALLOC_DEVICEMAP = 2,
	CU_STREAM_NON_BLOCKING = 1,
	CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS = 1,
};

typedef struct {
	char reserved[64];
} CUipcMemHandle;

/* Contexts, streams, modules and functions are pointers. A name with no _v2 may be an older ABI. */
int cuInit(unsigned flags);
int cuGetErrorName(int error, const char **ret_name);
int cuDeviceGetByPCIBusId(int *ret_device, const char *address);
int cuDeviceGetAttribute(int *ret_value, int attribute, int device);
int cuDeviceCanAccessPeer(int *ret_can, int device, int peer);
int cuDevicePrimaryCtxRetain(void **ret_context, int device);
int cuCtxSetCurrent(void *context);
int cuCtxEnablePeerAccess(void *peer_context, unsigned flags);
int cuCtxDisablePeerAccess(void *peer_context);
int cuIpcGetMemHandle(CUipcMemHandle *ret_handle, uint64_t pointer);
int cuIpcOpenMemHandle_v2(uint64_t *ret_pointer, CUipcMemHandle handle, unsigned flags);
int cuIpcCloseMemHandle(uint64_t pointer);
int cuMemAlloc_v2(uint64_t *ret_pointer, size_t size);
int cuMemHostAlloc(void **ret_pointer, size_t size, unsigned flags);
int cuMemcpyHtoD_v2(uint64_t to, const void *from, size_t size);
int cuMemcpyDtoH_v2(void *to, uint64_t from, size_t size);
int cuMemcpyPeerAsync(uint64_t to, void *to_context, uint64_t from, void *from_context, size_t size,
		      void *stream);
int cuStreamCreate(void **ret_stream, unsigned flags);
int cuStreamSynchronize(void *stream);
int cuModuleLoadDataEx(void **ret_module, const void *image, unsigned option_count, int *options,
		       void **values);
int cuModuleGetFunction(void **ret_function, void *module, const char *name);
int cuLaunchKernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
		   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
		   void *stream, void **arguments, void **extra);
