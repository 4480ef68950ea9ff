/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/*
 * What a test needs of a GPU runtime. The helper lives for one test, so nothing is freed, and a
 * function that fails ends the process through conclude().
 */

#include "kernels.h"
#include "model/address.h"
#include "model/registers.h"
#include "model/transfer.h"

struct gpu; /* each runtime has its own */

enum memory {
	MEMORY_BULK,
	MEMORY_COHERENT, /* a running kernel sees what others write there */
};

enum kernel {
	KERNEL_MOVE,
	KERNEL_PING_PONG,
	KERNEL_COUNT,
};

extern const char *const kernel_names[];

struct runtime {
	uint16_t vendor;

	/* It loads the library if need be. Unless `force` is set, it skips a GPU that is in use. */
	struct gpu *(*open)(p2p_address address, bool force);

	/* Gives each GPU access to the other's memory, or concludes with the driver's refusal. */
	void (*connect)(struct gpu *a, struct gpu *b);

	/*
	 * Memory that all GPUs opened so far can reach: the owner's, or the host's for NULL. It
	 * gives NULL only for a kind that the owner does not have.
	 */
	void *(*allocate)(struct gpu *owner, size_t size, enum memory kind);

	/* Copies by copy engine, and waits. One owner may be NULL, for the host. */
	void (*copy)(struct gpu *to_owner, void *to, struct gpu *from_owner, const void *from,
		     size_t size);

	/* Returns NULL, or why this GPU cannot run the kernels. */
	const char *(*load_kernels)(struct gpu *gpu);

	/* One kernel at a time on each GPU. */
	void (*launch)(struct gpu *gpu, enum kernel kernel, unsigned groups,
		       const uint64_t arguments[KERNEL_ARGUMENTS]);
	void (*wait)(struct gpu *gpu);
};

extern const struct runtime runtime_cuda, runtime_hsa;

/* Sends one line to p2pctl. `key` is one of P2P_PROBE_*. */
void tell(const char *key, const char *format, ...) PRINTF(2, 3);
void conclude(enum p2p_result result, const char *format, ...) PRINTF(2, 3)
	__attribute__((noreturn));

/* These skip the test if the library or the function is missing. */
void *library_open(const char *name);
void *library_function(void *library, const char *name);

/* Calls a function that a header declares, and that nothing is linked to. */
#define CALL(library, name, ...)                                                                   \
	((__typeof__(&(name)))library_function(library, #name))(__VA_ARGS__)

/* NULL if this build has no kernels for the target. */
const struct image *image_for(const char *target);

#define NO_KERNELS "this build has no GPU kernels, as it was made without clang 19 and lld"
#define TOO_LITTLE_MEMORY "%s has too little free memory; try a smaller --size"
