/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What `p2pctl test` finds out about two GPUs. */

#include "base/arena.h"
#include "base/number.h"
#include "model/codes.h"

/* In place of an address, for the host's memory. */
#define P2P_HOST "host"

/* The default size of a transfer: more than most GPUs' caches hold. */
#define P2P_TEST_SIZE (128 * MIB)

/* Shares of the ceiling, in percent. They are judgements, and no hardware has confirmed them. */
#define P2P_SHARE_SLOW 40U
#define P2P_SHARE_NORMAL 70U
#define P2P_SHARE_NORMAL_THROUGH_CPU 50U
#define P2P_SHARE_NORMAL_FOR_COLLECTIVES 50U
#define P2P_SHARE_SLOW_FOR_COLLECTIVES 25U
#define P2P_SHARE_SLOW_BOTH_WAYS 60U /* of twice the one-way rate; one shared link gives 50 */

/* The least --size, in MiB, at which a pass clears a fault that showed with so many bytes. */
static inline uint64_t p2p_mib_to_clear(uint64_t bytes)
{
	return (MAX(bytes, P2P_TEST_SIZE) - 1) / MIB + 1;
}

/* After "skipped", these are in order from best to worst. */
enum p2p_result {
	P2P_RESULT_SKIPPED,
	P2P_RESULT_OK,
	P2P_RESULT_SLOW,
	P2P_RESULT_REFUSED,
	P2P_RESULT_ERROR,
	P2P_RESULT_HANG,
	P2P_RESULT_CORRUPT,
};

enum p2p_method {
	P2P_METHOD_ALL,
	P2P_METHOD_COPY,
	P2P_METHOD_KERNEL,
	P2P_METHOD_COLLECTIVE,
};

/* The ways to move data, in the order in which they are tried. */
enum p2p_way {
	P2P_WAY_WRITE, /* by a kernel on the source */
	P2P_WAY_READ,  /* by a kernel on the target */
	P2P_WAY_FLAG,  /* a word that two running kernels pass to and fro */
	P2P_WAY_COPY,  /* by copy engine */
	P2P_WAY_BOTH,  /* writes in both directions at once */
	P2P_WAY_IPC,   /* writes and reads, on another process's buffer */
};

#define P2P_WAYS (P2P_WAY_IPC + 1)

extern const char *const p2p_result_names[], *const p2p_method_names[], *const p2p_way_names[];

/* The result of a transfer in one direction. */
struct p2p_transfer {
	const char *from, *to; /* addresses, or P2P_HOST */
	/* The same by slot and ID, which a reboot leaves alone. */
	const char *from_place, *to_place;
	enum p2p_result result;
	enum p2p_method method;
	bool missed_kernels; /* all methods were asked for, but no kernel ran */
	bool is_running;     /* it has no result yet; `result` holds if the boot ends first */
	uint64_t mb_per_s;   /* 0 if it was not measured */
	uint64_t bytes;      /* in one move; 0 if it ended before the first */
	const char *detail, *boot_id;
	struct p2p_strings ways, bad_ways; /* the names of those that ran, and that did not pass */
	struct p2p_strings environment;    /* what two processes needed to share a buffer */

	/* Fingerprints of the machine, from p2p_transfer_describe(). They are only compared. */
	const char *route;    /* the settings on the way: ACS, the IOMMU, BAR sizes, link widths */
	const char *versions; /* of the kernel and the drivers; NULL matches any */
	const char *conditions; /* what holds in one boot: BAR addresses, each driver's binding */

	/* A later test passed with other settings, so this fault counts only with its own. */
	bool passed_on_other_route;
	bool of_earlier_boot;
	const char *path; /* of the file that it was read from */
};

/* Whether every byte arrived, slowly or not. */
static inline bool p2p_result_is_intact(enum p2p_result result)
{
	return result == P2P_RESULT_OK || result == P2P_RESULT_SLOW;
}

/* For one that was read from a file. */
static inline bool p2p_transfer_is_whole(const struct p2p_transfer *transfer)
{
	return transfer->from && transfer->to && transfer->result;
}

/* Whether the transfer was made with these fingerprints. It must have a `route`. */
static inline bool p2p_transfer_took(const struct p2p_transfer *transfer, const char *route,
				     const char *versions)
{
	return streq(transfer->route, route) &&
	       (!transfer->versions || streq(transfer->versions, versions));
}

/* Whether data was moved, and came late, damaged or not at all. Such a result outlives a reboot. */
static inline bool p2p_transfer_is_fault(const struct p2p_transfer *transfer)
{
	return transfer->bytes && transfer->result > P2P_RESULT_OK &&
	       transfer->result != P2P_RESULT_REFUSED;
}

/* Whether every byte arrived, of so many that caches cannot have hidden a fault. */
static inline bool p2p_transfer_proves_arrival(const struct p2p_transfer *transfer)
{
	return transfer->result <= P2P_RESULT_SLOW && transfer->bytes >= P2P_TEST_SIZE;
}

/* For any way but kernel writes, which must have passed. */
static inline bool p2p_transfer_failed_only_in(const struct p2p_transfer *transfer,
					       enum p2p_way way)
{
	return transfer->bad_ways.count == 1 &&
	       p2p_strings_have(transfer->ways, p2p_way_names[P2P_WAY_WRITE]) &&
	       p2p_strings_have(transfer->bad_ways, p2p_way_names[way]);
}

#define P2P_ADVICE_COPY_ENGINE                                                                     \
	"Only the copy engine is at fault. Kernels passed, and NCCL and RCCL use those, so leave their P2P on. Keep other programs from making peer copies; on AMD GPUs, HSA_ENABLE_PEER_SDMA=0 has kernels make them."
#define P2P_ADVICE_IPC                                                                             \
	"The path is sound, but two processes cannot share a GPU's memory, as the ranks of a job must. The cause lies in the runtime, the driver or the container. Try a later runtime; ROCm up to 6.2 needs AMD's own amdgpu driver."

static inline enum p2p_severity p2p_result_severity(enum p2p_result result)
{
	if (result >= P2P_RESULT_ERROR)
		return P2P_FAIL;
	return result >= P2P_RESULT_SLOW ? P2P_WARN : P2P_INFO;
}
