/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <inttypes.h>
#include <stdio.h>

#include "source/attributes.h"
#include "source/kernel-log.h"
#include "trial/errors.h"

/* For journald to take the kernel's last messages. */
#define JOURNAL_DELAY (300 * MSEC)

static struct p2p_counted_hop count_errors(const struct p2p_test_run *run, const char *address)
{
	struct p2p_function fn = {};

	snprintf(fn.label, sizeof(fn.label), "%s", address);

	AUTO(closep) int folder = p2p_sysfs_open(run->root, &fn, "", O_PATH | O_DIRECTORY);
	p2p_sysfs_read_errors(folder, &fn);
	return (struct p2p_counted_hop){ address, fn.aer_correctable,
					 fn.aer_nonfatal + fn.aer_fatal };
}

static bool is_watched(const struct p2p_error_watch *watch, const char *address)
{
	EACH(hop, watch->hops)
		if (streq(hop->address, address))
			return true;
	return false;
}

struct p2p_error_watch p2p_error_watch_start(const struct p2p_test_run *run,
					     struct p2p_arena *arena, const struct p2p_trial *trial)
{
	const struct p2p_report_peer *const ends[] = { trial->from, trial->to };
	struct p2p_error_watch watch = { .began = p2p_clock(CLOCK_MONOTONIC) };

	for (size_t i = 0; i < ELEMENTS(ends); i++)
		for (const struct p2p_report_hop *hop =
			     p2p_report_find_hop(run->report, p2p_end_address(ends[i]));
		     hop && !is_watched(&watch, hop->address) && !arena->failed;
		     hop = p2p_report_find_hop(run->report, hop->parent))
			P2P_APPEND(arena, watch.hops, count_errors(run, hop->address));
	return watch;
}

static void add_count(struct p2p_arena *arena, struct p2p_strings *errors, uint64_t count,
		      const char *what, const char *address)
{
	if (count)
		P2P_APPEND(arena, *errors,
			   p2p_format(arena, "%" PRIu64 " %s%s on %s", count, what, plural(count),
				      address));
}

static void add_logged(const struct p2p_test_run *run, const struct p2p_error_watch *watch,
		       struct p2p_strings *errors)
{
	struct p2p_kernel_log log = { .read_until = watch->began };
	struct p2p_arena *arena = run->arena;

	usleep(JOURNAL_DELAY);
	p2p_kernel_log_read_journal(&log, run->root, run->report->boot_id);
	for (const struct p2p_log_entry *entry = log.entries; entry < log.entries + log.count;
	     entry++) {
		struct p2p_label address = p2p_address_label(entry->logged.address);

		add_count(arena, errors, MAX(entry->iommu_faults, entry->stream_faults),
			  "IOMMU fault", address.text);
		if (entry->logged.fell_off_bus)
			P2P_APPEND(arena, *errors,
				   p2p_format(arena, "%s fell off the bus", address.text));
		if (entry->logged.page_fault)
			P2P_APPEND(arena, *errors,
				   p2p_format(arena, "a page fault on %s", address.text));
		if (entry->logged.reset)
			P2P_APPEND(arena, *errors,
				   p2p_format(arena, "a reset of %s", address.text));
		for (unsigned xid = 0; xid < P2P_XIDS; xid++)
			if (p2p_xids_have(&entry->logged.xids, xid))
				P2P_APPEND(arena, *errors,
					   p2p_format(arena, "Xid %u on %s", xid, address.text));
	}
}

const char *p2p_error_watch_finish(const struct p2p_test_run *run,
				   const struct p2p_error_watch *watch,
				   const struct p2p_trial *trial)
{
	struct p2p_strings errors = {};

	if (trial->result >= P2P_RESULT_ERROR)
		add_logged(run, watch, &errors);
	EACH(before, watch->hops) {
		struct p2p_counted_hop after = count_errors(run, before->address);

		add_count(run->arena, &errors,
			  after.uncorrectable - MIN(after.uncorrectable, before->uncorrectable),
			  "uncorrectable PCIe error", before->address);
		add_count(run->arena, &errors,
			  after.correctable - MIN(after.correctable, before->correctable),
			  "corrected PCIe error", before->address);
	}
	return errors.count ? p2p_join(run->arena, errors, ", ") : NULL;
}
