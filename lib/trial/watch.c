/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <inttypes.h>

#include "model/link.h"
#include "source/attributes.h"
#include "source/kernel-log.h"
#include "trial/watch.h"

/* For journald to take the kernel's last messages. */
#define JOURNAL_DELAY (300 * MSEC)

static struct p2p_watched_hop count_errors(const struct p2p_test_run *run,
					   const struct p2p_report_hop *hop)
{
	AUTO(closep) int folder = p2p_sysfs_open_folder(run->root, hop->address);
	struct p2p_function fn = {};

	p2p_sysfs_read_errors(folder, &fn);
	return (struct p2p_watched_hop){ hop, .correctable = fn.aer_correctable,
					 .uncorrectable = fn.aer_nonfatal + fn.aer_fatal };
}

static bool is_watched(const struct p2p_watch *watch, const struct p2p_report_hop *hop)
{
	EACH(watched, watch->hops)
		if (watched->hop == hop)
			return true;
	return false;
}

static bool leads_to(const struct p2p_report *report, const struct p2p_report_hop *above,
		     const char *address)
{
	const struct p2p_report_hop *hop = p2p_report_find_hop(report, address);

	while (hop && hop != above)
		hop = p2p_report_find_hop(report, hop->parent);
	return hop;
}

/* A link that leads to all of the ends carries nothing, unless traffic is redirected up it. */
static bool is_loaded(const struct p2p_test_run *run, const struct p2p_report_hop *hop,
		      struct p2p_gpus gpus)
{
	if (!hop->link)
		return false;
	EACH(gpu, gpus) {
		const struct p2p_trial *trial = p2p_trials_find(run->trials, gpus.items[0], *gpu);

		if (!leads_to(run->report, hop, p2p_end_address(*gpu)) ||
		    (trial && !p2p_report_actual_turn(trial->pair)))
			return true;
	}
	return false;
}

struct p2p_watch p2p_watch_start(const struct p2p_test_run *run, struct p2p_gpus gpus)
{
	struct p2p_watch watch = { run, p2p_clock(CLOCK_MONOTONIC) };

	EACH(gpu, gpus)
		for (const struct p2p_report_hop *hop =
			     p2p_report_find_hop(run->report, p2p_end_address(*gpu));
		     hop && !is_watched(&watch, hop) && !run->arena->failed;
		     hop = p2p_report_find_hop(run->report, hop->parent)) {
			struct p2p_watched_hop watched = count_errors(run, hop);

			watched.is_loaded = is_loaded(run, hop, gpus);
			P2P_APPEND(run->arena, watch.hops, watched);
		}
	return watch;
}

static void read_link(const struct p2p_test_run *run, struct p2p_watched_hop *watched)
{
	AUTO(closep) int folder = p2p_sysfs_open_folder(run->root, watched->hop->address);
	struct p2p_registers regs = {};

	p2p_sysfs_read_registers(folder, P2P_READ_ALL, &regs);
	watched->speed = regs.speed;
	watched->width = regs.width;
}

void p2p_watch_take(struct p2p_watch *watch, const struct p2p_reply *reply, bool is_over_pcie)
{
	bool was_loaded = is_over_pcie && p2p_reply_number(reply, "rate");

	EACH(watched, watch->hops) {
		watched->replays += p2p_reply_number(
			reply, p2p_label("replays %s", watched->hop->address).text);
		if (was_loaded && watched->is_loaded)
			read_link(watch->run, watched);
	}
}

static void add_count(struct p2p_arena *arena, struct p2p_strings *errors, uint64_t count,
		      const char *what, const char *address)
{
	if (count)
		P2P_APPEND(arena, *errors,
			   p2p_format(arena, "%" PRIu64 " %s%s on %s", count, what, plural(count),
				      address));
}

static void add_logged(const struct p2p_watch *watch, struct p2p_strings *errors)
{
	const struct p2p_test_run *run = watch->run;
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

static void add_link(struct p2p_arena *arena, const struct p2p_watched_hop *watched,
		     struct p2p_strings *errors)
{
	const struct p2p_report_hop *hop = watched->hop;

	if (!watched->speed || !watched->width)
		return;
	if (watched->speed >= hop->link->max_generation && watched->width >= hop->link->max_width)
		return;
	P2P_APPEND(arena, *errors,
		   p2p_format(arena, "the link from %s to %s ran at %s and not %s", hop->parent,
			      hop->address, p2p_link_label(watched->speed, watched->width).text,
			      p2p_link_label((unsigned)hop->link->max_generation,
					     (unsigned)hop->link->max_width)
				      .text));
}

const char *p2p_watch_describe(const struct p2p_watch *watch, enum p2p_result result)
{
	struct p2p_arena *arena = watch->run->arena;
	struct p2p_strings errors = {};

	if (result >= P2P_RESULT_ERROR)
		add_logged(watch, &errors);
	EACH(before, watch->hops) {
		const struct p2p_watched_hop after = count_errors(watch->run, before->hop);
		const char *address = before->hop->address;

		add_link(arena, before, &errors);
		add_count(arena, &errors,
			  after.uncorrectable - MIN(after.uncorrectable, before->uncorrectable),
			  "uncorrectable PCIe error", address);
		add_count(arena, &errors,
			  after.correctable - MIN(after.correctable, before->correctable),
			  "corrected PCIe error", address);
		add_count(arena, &errors, before->replays, "PCIe replay", address);
	}
	return errors.count ? p2p_join(arena, errors, ", ") : NULL;
}
