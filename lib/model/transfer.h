/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What `p2pctl test` finds out, and how its helper says so. */

#include "base/number.h"
#include "model/codes.h"

/* In place of an address, for the host's memory. */
#define P2P_HOST "host"

/* The default size of a transfer: more than most GPUs' caches hold. */
#define P2P_TEST_SIZE (128 * MIB)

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
};

extern const char *const p2p_result_names[], *const p2p_method_names[];

/* The result of a transfer in one direction. */
struct p2p_transfer {
	const char *from, *to; /* addresses, or P2P_HOST */
	/* The same by slot and ID, which a reboot leaves alone. */
	const char *from_place, *to_place;
	enum p2p_result result;
	enum p2p_method method;
	bool missed_kernels; /* all methods were asked for, but it ended before any kernel ran */
	bool reached_flags;  /* it got as far as passing a flag between two kernels */
	bool is_running;     /* it has no result yet; `result` holds if the boot ends first */
	uint64_t mb_per_s;   /* 0 if it was not measured */
	uint64_t bytes;      /* in one move; 0 if it ended before the first */
	const char *detail, *boot_id;

	/* Fingerprints of the machine, from p2p_transfer_describe(). They are only compared. */
	const char *route;    /* the settings on the way: ACS, the IOMMU, BAR sizes, link widths */
	const char *versions; /* of the kernel and the drivers; NULL matches any */
	const char *conditions; /* what holds in one boot: BAR addresses, each driver's binding */

	/* A later test passed with other settings, so this fault counts only with its own. */
	bool passed_on_other_route;
	bool of_earlier_boot;
	const char *path; /* of the file that it was read from */
};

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

static inline enum p2p_severity p2p_result_severity(enum p2p_result result)
{
	if (result >= P2P_RESULT_ERROR)
		return P2P_FAIL;
	return result >= P2P_RESULT_SLOW ? P2P_WARN : P2P_INFO;
}

/* The helper's lines start with one of these. */
#define P2P_PROBE_PHASE "p2p-probe phase "     /* what it is about to do */
#define P2P_PROBE_FABRIC "p2p-probe fabric "   /* the link that is used in place of PCIe */
#define P2P_PROBE_RATE "p2p-probe rate "       /* MB/s, and the way of moving data */
#define P2P_PROBE_LATENCY "p2p-probe latency " /* nanoseconds */
#define P2P_PROBE_METHOD "p2p-probe method "   /* if it is not the one that was asked for */
#define P2P_PROBE_DETAIL "p2p-probe detail "
#define P2P_PROBE_RESULT "p2p-probe result " /* its last line */

#define P2P_PHASE_FLAGS "exchanging flags"
#define P2P_PHASE_MOVING "moving data"
#define P2P_PHASE_MOVING_BY_KERNEL P2P_PHASE_MOVING " by kernel"

#define P2P_GPU_IN_USE "%s is in use, and a fault could reset it; --force tests it anyway"
