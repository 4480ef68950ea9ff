/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The part of HIP that RCCL's buffers need. A test holds it against hip_runtime_api.h. */

#include <stddef.h>

enum {
	hipSuccess = 0,
	hipErrorOutOfMemory = 2,
	hipErrorNoDevice = 100,
	hipErrorInvalidDevice = 101,

	hipMemcpyHostToDevice = 1,
	hipMemcpyDeviceToHost = 2,
};

/* A stream is a pointer. */
const char *hipGetErrorName(int error);
int hipDeviceGetByPCIBusId(int *ret_device, const char *address);
int hipSetDevice(int device);
int hipMalloc(void **ret_pointer, size_t size);
int hipHostMalloc(void **ret_pointer, size_t size, unsigned flags);
int hipMemcpy(void *to, const void *from, size_t size, int kind);
int hipStreamCreate(void **ret_stream);
int hipStreamSynchronize(void *stream);
