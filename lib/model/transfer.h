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
	const char *from_place,
		*to_place; /* the same by slot and ID, which a reboot leaves alone */
	enum p2p_result result;
	enum p2p_method method;
	bool missed_kernels; /* all methods were asked for, but it ended before any kernel ran */
	uint64_t mb_per_s;   /* 0 if it was not measured */
	uint64_t bytes;      /* in one move; 0 if it ended before the first */
	const char *detail, *boot_id;

	/* Texts that are only compared. Both are from p2p_transfer_describe(). */
	const char *route;      /* what a cure may change: ACS, the IOMMU, BAR sizes, drivers */
	const char *conditions; /* what holds in one boot: BAR addresses, each driver's binding */

	bool passed_on_other_route; /* it stands again only if its own route comes back */
	bool of_earlier_boot;
	const char *path; /* of the file that it was read from */
};

/* For one that was read from a file. */
static inline bool p2p_transfer_is_whole(const struct p2p_transfer *transfer)
{
	return transfer->from && transfer->to && transfer->result;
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

#define P2P_PHASE_MOVING "moving data"
#define P2P_PHASE_MOVING_BY_KERNEL P2P_PHASE_MOVING " by kernel"

#define P2P_GPU_IN_USE "%s is in use, and a fault could reset it; --force tests it anyway"
