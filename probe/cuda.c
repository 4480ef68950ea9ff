/* SPDX-License-Identifier: GPL-2.0-or-later */

/* NVIDIA's GPUs, through the driver's own library. Addresses are unified, the host's included. */

#include "cuda-abi.h"
#include "images.h"
#include "nvml.h"
#include "runtime.h"

struct gpu {
	struct p2p_label address;
	int device;
	void *nvml, *context, *stream;
	void *kernels[KERNEL_COUNT];
};

static void *library;
static struct gpu gpus[2];
static size_t gpu_count;

#define TRY(name, ...) CALL(library, name, __VA_ARGS__)
#define MUST(name, ...) must(#name, TRY(name, __VA_ARGS__))

static const char *error_name(int error)
{
	const char *name = NULL;

	return TRY(cuGetErrorName, error, &name) == CUDA_SUCCESS && name ? name
									 : "an unknown error";
}

static void must(const char *function, int error)
{
	if (error != CUDA_SUCCESS)
		conclude(error == CUDA_ERROR_LAUNCH_TIMEOUT ? P2P_RESULT_HANG : P2P_RESULT_ERROR,
			 "%s failed with %s (%d)", function, error_name(error), error);
}

static void load_library(void)
{
	/* GPUs are found by address, so none may be hidden. */
	unsetenv("CUDA_VISIBLE_DEVICES");
	library = library_open("libcuda.so.1");

	int error = TRY(cuInit, 0);
	if (error == CUDA_ERROR_NO_DEVICE)
		conclude(P2P_RESULT_SKIPPED, "CUDA finds no GPU; is NVIDIA's driver loaded?");
	if (error != CUDA_SUCCESS)
		conclude(P2P_RESULT_SKIPPED, "CUDA cannot start: %s (%d)", error_name(error),
			 error);
}

static void create_context(struct gpu *gpu)
{
	const char *address = gpu->address.text;
	int mode = 0;

	MUST(cuDeviceGetAttribute, &mode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, gpu->device);
	if (mode == CU_COMPUTEMODE_PROHIBITED)
		conclude(P2P_RESULT_SKIPPED, "the compute mode of %s is 'prohibited'", address);

	int error = TRY(cuDevicePrimaryCtxRetain, &gpu->context, gpu->device);
	if (error == CUDA_ERROR_DEVICE_UNAVAILABLE)
		conclude(P2P_RESULT_SKIPPED, "%s is in exclusive use, or unavailable", address);
	if (error == CUDA_ERROR_OUT_OF_MEMORY)
		conclude(P2P_RESULT_SKIPPED, "%s has too little free memory to start CUDA",
			 address);
	must("cuDevicePrimaryCtxRetain", error);
	MUST(cuCtxSetCurrent, gpu->context);
	MUST(cuStreamCreate, &gpu->stream, CU_STREAM_NON_BLOCKING);
}

static struct gpu *cuda_open(p2p_address address, bool force)
{
	struct gpu *gpu = &gpus[gpu_count++];
	const char *label = gpu->address.text;

	gpu->address = p2p_address_label(address);

	/* Count its users first: a context of our own would be one. */
	gpu->nvml = nvml_find(label);
	if (nvml_uses_mig(gpu->nvml))
		conclude(P2P_RESULT_SKIPPED, "%s is in MIG mode, which has no P2P", label);
	if (!force && nvml_count_users(gpu->nvml))
		conclude(P2P_RESULT_SKIPPED, P2P_GPU_IN_USE, label);

	if (!library) {
		nvml_move_near(gpu->nvml);
		load_library();
	}
	if (TRY(cuDeviceGetByPCIBusId, &gpu->device, label) != CUDA_SUCCESS)
		conclude(P2P_RESULT_SKIPPED, "CUDA has no GPU at %s", label);
	create_context(gpu);
	return gpu;
}

/* Without peer access, CUDA would silently route a copy through host memory. */
static void enable_access(struct gpu *gpu, struct gpu *peer)
{
	int can = 0;

	MUST(cuDeviceCanAccessPeer, &can, gpu->device, peer->device);
	if (!can)
		conclude(P2P_RESULT_REFUSED, "NVIDIA's driver gives %s no access to %s: %s",
			 gpu->address.text, peer->address.text,
			 p2p_nvml_refusal(nvml_pair_status(gpu->nvml, peer->nvml))
				 ?: "it gives no reason");

	MUST(cuCtxSetCurrent, gpu->context);
	int error = TRY(cuCtxEnablePeerAccess, peer->context, 0);
	if (error == CUDA_ERROR_PEER_ACCESS_UNSUPPORTED)
		conclude(P2P_RESULT_REFUSED,
			 "NVIDIA's driver offers peer access, and then refuses to enable it");
	if (error != CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED)
		must("cuCtxEnablePeerAccess", error);
}

static void cuda_connect(struct gpu *a, struct gpu *b)
{
	enable_access(a, b);
	enable_access(b, a);
	if (nvml_pair_status(a->nvml, b->nvml) == P2P_NVML_NVLINK)
		tell(P2P_PROBE_FABRIC, "NVLink");
}

static void *cuda_allocate(struct gpu *owner, size_t size, enum memory kind)
{
	union {
		void *host;
		uint64_t device;
	} pointer = {};
	int error;

	MUST(cuCtxSetCurrent, (owner ?: gpus)->context);
	if (owner)
		error = TRY(cuMemAlloc_v2, &pointer.device, size);
	else
		error = TRY(cuMemHostAlloc, &pointer.host, size,
			    CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
	if (error == CUDA_ERROR_OUT_OF_MEMORY)
		conclude(P2P_RESULT_SKIPPED, TOO_LITTLE_MEMORY,
			 owner ? owner->address.text : "the host");
	must(owner ? "cuMemAlloc" : "cuMemHostAlloc", error);
	return pointer.host;
}

static void cuda_wait(struct gpu *gpu)
{
	MUST(cuCtxSetCurrent, gpu->context);
	MUST(cuStreamSynchronize, gpu->stream);
}

/* The host's buffers are pinned, so copies to and from them are done on return. */
static void cuda_copy(struct gpu *to_owner, void *to, struct gpu *from_owner, const void *from,
		      size_t size)
{
	if (to_owner && from_owner) {
		MUST(cuCtxSetCurrent, from_owner->context);
		MUST(cuMemcpyPeerAsync, (uintptr_t)to, to_owner->context, (uintptr_t)from,
		     from_owner->context, size, from_owner->stream);
		cuda_wait(from_owner);
	} else if (to_owner) {
		MUST(cuCtxSetCurrent, to_owner->context);
		MUST(cuMemcpyHtoD_v2, (uintptr_t)to, from, size);
	} else if (from_owner) {
		MUST(cuCtxSetCurrent, from_owner->context);
		MUST(cuMemcpyDtoH_v2, to, (uintptr_t)from, size);
	}
}

static const char *cuda_load_kernels(struct gpu *gpu)
{
	const struct image *ptx = image_for("ptx");
	void *module = NULL;

	if (!ptx)
		return NO_KERNELS;
	MUST(cuCtxSetCurrent, gpu->context);

	int error = TRY(cuModuleLoadDataEx, &module, ptx->bytes, 0, NULL, NULL);
	if (error != CUDA_SUCCESS)
		return error_name(error);
	for (enum kernel kernel = 0; kernel < KERNEL_COUNT; kernel++)
		MUST(cuModuleGetFunction, &gpu->kernels[kernel], module, kernel_names[kernel]);
	return NULL;
}

static void cuda_launch(struct gpu *gpu, enum kernel kernel, unsigned groups,
			const uint64_t arguments[KERNEL_ARGUMENTS])
{
	void *pointers[KERNEL_ARGUMENTS];

	for (size_t i = 0; i < KERNEL_ARGUMENTS; i++)
		pointers[i] = (void *)&arguments[i];
	MUST(cuCtxSetCurrent, gpu->context);
	MUST(cuLaunchKernel, gpu->kernels[kernel], groups, 1, 1, GROUP_SIZE, 1, 1, 0, gpu->stream,
	     pointers, NULL);
}

const struct runtime runtime_cuda = {
	.vendor = P2P_VENDOR_NVIDIA,
	.open = cuda_open,
	.connect = cuda_connect,
	.allocate = cuda_allocate,
	.copy = cuda_copy,
	.load_kernels = cuda_load_kernels,
	.launch = cuda_launch,
	.wait = cuda_wait,
};
