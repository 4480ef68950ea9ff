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
static bool has_started;

#define TRY(name, ...) CALL(library, name, __VA_ARGS__)
#define MUST(name, ...) must(#name, TRY(name, __VA_ARGS__))

static const char *error_name(int error)
{
	const char *name = NULL;

	return TRY(cuGetErrorName, error, &name) == CUDA_SUCCESS && name ? name
									 : "an unknown error";
}

/* NULL for success. */
static const char *describe(const char *function, int error)
{
	if (error == CUDA_SUCCESS)
		return NULL;
	return failure("%s failed with %s (%d)", function, error_name(error), error);
}

static void must(const char *function, int error)
{
	if (error != CUDA_SUCCESS)
		conclude(error == CUDA_ERROR_LAUNCH_TIMEOUT ? P2P_RESULT_HANG : P2P_RESULT_ERROR,
			 "%s", describe(function, error));
}

static void start(void)
{
	int error = TRY(cuInit, 0);

	if (error == CUDA_ERROR_NO_DEVICE)
		conclude(P2P_RESULT_SKIPPED, "CUDA finds no GPU; is NVIDIA's driver loaded?");
	if (error != CUDA_SUCCESS)
		conclude(P2P_RESULT_SKIPPED, "CUDA cannot start: %s (%d)", error_name(error),
			 error);
	has_started = true;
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

static struct gpu *cuda_open(const char *address)
{
	struct gpu *gpu = must_allocate(sizeof(*gpu));

	gpu->address = p2p_label("%s", address);
	gpu->nvml = nvml_find(gpu->address.text);
	nvml_move_near(gpu->nvml);
	if (!has_started)
		start();
	if (TRY(cuDeviceGetByPCIBusId, &gpu->device, address) != CUDA_SUCCESS)
		conclude(P2P_RESULT_SKIPPED, "CUDA has no GPU at %s", address);
	create_context(gpu);
	return gpu;
}

static void *cuda_nvml_device(struct gpu *gpu)
{
	return gpu->nvml;
}

static void *cuda_stream(struct gpu *gpu)
{
	return gpu->stream;
}

/* Without peer access, CUDA would silently route a copy through host memory. */
static const char *cuda_connect(struct gpu *gpu, struct gpu *peer)
{
	int can = 0;

	MUST(cuDeviceCanAccessPeer, &can, gpu->device, peer->device);
	if (!can)
		return failure("NVIDIA's driver gives %s no access to %s: %s", gpu->address.text,
			       peer->address.text,
			       p2p_nvml_refusal(nvml_pair_status(gpu->nvml, peer->nvml))
				       ?: "it gives no reason");

	MUST(cuCtxSetCurrent, gpu->context);
	int error = TRY(cuCtxEnablePeerAccess, peer->context, 0);
	if (error == CUDA_ERROR_PEER_ACCESS_UNSUPPORTED)
		return "NVIDIA's driver offers peer access, and then refuses to enable it";
	if (error != CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED)
		must("cuCtxEnablePeerAccess", error);
	return NULL;
}

/* It is no error if there was no access. */
static void cuda_disconnect(struct gpu *gpu, struct gpu *peer)
{
	MUST(cuCtxSetCurrent, gpu->context);
	TRY(cuCtxDisablePeerAccess, peer->context);
}

union pointer {
	void *host;
	uint64_t device;
};

static void *cuda_allocate(struct gpu *gpu, size_t size, enum memory kind)
{
	bool is_host = kind == MEMORY_HOST;
	union pointer pointer = {};
	int error;

	MUST(cuCtxSetCurrent, gpu->context);
	if (is_host)
		error = TRY(cuMemHostAlloc, &pointer.host, size,
			    CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
	else
		error = TRY(cuMemAlloc_v2, &pointer.device, size);
	if (error == CUDA_ERROR_OUT_OF_MEMORY)
		conclude(P2P_RESULT_SKIPPED, TOO_LITTLE_MEMORY,
			 is_host ? "the host" : gpu->address.text);
	must(is_host ? "cuMemHostAlloc" : "cuMemAlloc", error);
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

_Static_assert(sizeof(CUipcMemHandle) <= sizeof(struct shared_handle), "it must fit");

static const char *cuda_export(struct gpu *gpu, void *buffer, size_t size,
			       struct shared_handle *ret)
{
	MUST(cuCtxSetCurrent, gpu->context);
	return describe("cuIpcGetMemHandle",
			TRY(cuIpcGetMemHandle, (CUipcMemHandle *)ret, (uintptr_t)buffer));
}

static const char *cuda_attach(struct gpu *gpu, const struct shared_handle *handle, size_t size,
			       void **ret_buffer)
{
	union pointer pointer = {};

	MUST(cuCtxSetCurrent, gpu->context);

	int error = TRY(cuIpcOpenMemHandle_v2, &pointer.device, *(const CUipcMemHandle *)handle,
			CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
	*ret_buffer = pointer.host;
	return describe("cuIpcOpenMemHandle", error);
}

static void cuda_detach(struct gpu *gpu, void *buffer)
{
	MUST(cuCtxSetCurrent, gpu->context);
	MUST(cuIpcCloseMemHandle, (uintptr_t)buffer);
}

const struct runtime *cuda_load(void)
{
	static const struct runtime cuda = {
		.open = cuda_open,
		.allocate = cuda_allocate,
		.copy = cuda_copy,
		.wait = cuda_wait,
		.nvml_device = cuda_nvml_device,
		.stream = cuda_stream,
		.connect = cuda_connect,
		.disconnect = cuda_disconnect,
		.load_kernels = cuda_load_kernels,
		.launch = cuda_launch,
		.export = cuda_export,
		.attach = cuda_attach,
		.detach = cuda_detach,
	};

	/* GPUs are found by address, so none may be hidden. */
	unsetenv("CUDA_VISIBLE_DEVICES");

	/* It comes with the driver, which tells the loader of it. */
	library = library_open("libcuda.so.1");
	return &cuda;
}
