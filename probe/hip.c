/* SPDX-License-Identifier: GPL-2.0-or-later */

/* AMD's GPUs for RCCL, through the copy of HIP that RCCL itself has loaded. */

#include "hip-abi.h"
#include "runtime.h"

struct gpu {
	struct p2p_label address;
	int device;
	void *stream;
};

static void *library;

#define TRY(name, ...) CALL(library, name, __VA_ARGS__)
#define MUST(name, ...) must(#name, TRY(name, __VA_ARGS__))

static void must(const char *function, int error)
{
	if (error != hipSuccess)
		conclude(P2P_RESULT_ERROR, "%s failed with %s (%d)", function,
			 TRY(hipGetErrorName, error), error);
}

static struct gpu *hip_open(const char *address)
{
	struct gpu *gpu = must_allocate(sizeof(*gpu));

	gpu->address = p2p_label("%s", address);

	int error = TRY(hipDeviceGetByPCIBusId, &gpu->device, address);
	if (error != hipSuccess)
		LIBRARY_IS_UNFIT("RCCL's HIP has no GPU at %s: %s", address,
				 TRY(hipGetErrorName, error));
	MUST(hipSetDevice, gpu->device);
	MUST(hipStreamCreate, &gpu->stream);
	return gpu;
}

static void *hip_allocate(struct gpu *gpu, size_t size, enum memory kind)
{
	void *pointer = NULL;

	MUST(hipSetDevice, gpu->device);

	int error = kind == MEMORY_HOST ? TRY(hipHostMalloc, &pointer, size, 0)
					: TRY(hipMalloc, &pointer, size);
	if (error == hipErrorOutOfMemory)
		conclude(P2P_RESULT_SKIPPED, TOO_LITTLE_MEMORY,
			 kind == MEMORY_HOST ? "the host" : gpu->address.text);
	must("hipMalloc", error);
	return pointer;
}

/* One end is always the host. */
static void hip_copy(struct gpu *to_owner, void *to, struct gpu *from_owner, const void *from,
		     size_t size)
{
	MUST(hipMemcpy, to, from, size, to_owner ? hipMemcpyHostToDevice : hipMemcpyDeviceToHost);
}

static void hip_wait(struct gpu *gpu)
{
	MUST(hipStreamSynchronize, gpu->stream);
}

static void *hip_stream(struct gpu *gpu)
{
	return gpu->stream;
}

const struct runtime *hip_load(void *rccl)
{
	static const struct runtime hip = {
		.open = hip_open,
		.allocate = hip_allocate,
		.copy = hip_copy,
		.wait = hip_wait,
		.stream = hip_stream,
	};

	library = rccl;
	return &hip;
}
