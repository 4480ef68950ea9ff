/* SPDX-License-Identifier: GPL-2.0-or-later */

/* libamdhip64.so.6, as far as RCCL's buffers need it. */

#include "base/macro.h"
#include "fake.h"
#include "hip-abi.h"

static int current;
static char streams[128];

const char *hipGetErrorName(int error)
{
	return error == hipErrorInvalidDevice ? "hipErrorInvalidDevice" : "hipErrorOther";
}

int hipDeviceGetByPCIBusId(int *ret_device, const char *address)
{
	static bool has_started;

	if (!has_started)
		fake_start();
	has_started = true;
	if (getenv("HIP_VISIBLE_DEVICES") || getenv("CUDA_VISIBLE_DEVICES") ||
	    getenv("ROCR_VISIBLE_DEVICES"))
		return hipErrorNoDevice;
	*ret_device = fake_gpu_at(address);
	return *ret_device == FAKE_HOST ? hipErrorInvalidDevice : hipSuccess;
}

int hipSetDevice(int device)
{
	current = device;
	return hipSuccess;
}

int hipMalloc(void **ret_pointer, size_t size)
{
	*ret_pointer = fake_allocate(current, size);
	return *ret_pointer ? hipSuccess : hipErrorOutOfMemory;
}

int hipHostMalloc(void **ret_pointer, size_t size, unsigned flags)
{
	*ret_pointer = fake_allocate(FAKE_HOST, size);
	return hipSuccess;
}

int hipMemcpy(void *to, const void *from, size_t size, int kind)
{
	if (fake_owner_of(kind == hipMemcpyHostToDevice ? from : to) != FAKE_HOST)
		abort();
	memcpy(to, from, size);
	return hipSuccess;
}

int hipStreamCreate(void **ret_stream)
{
	*ret_stream = &streams[current];
	return hipSuccess;
}

int hipStreamSynchronize(void *stream)
{
	return hipSuccess;
}
