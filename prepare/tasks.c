/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <linux/magic.h>
#include <sys/vfs.h>

#include "bars.h"
#include "domain.h"
#include "hold.h"
#include "model/modules.h"
#include "store/preparation.h"
#include "tasks.h"

/* It replaces what the initramfs has said of that task and device. */
static void note(struct machine *m, struct p2p_preparation *run, struct p2p_prepare_outcome outcome)
{
	size_t kept = 0;

	EACH(earlier, run->outcomes)
		if (earlier->task != outcome.task || !streq(earlier->device, outcome.device))
			run->outcomes.items[kept++] = *earlier;
	run->outcomes.count = kept;
	outcome.device = p2p_format(&m->arena, "%s", outcome.device);
	outcome.text = p2p_format(&m->arena, "%s", outcome.text);
	P2P_APPEND(&m->arena, run->outcomes, outcome);
}

static bool has_failed(const struct p2p_preparation *run, const struct p2p_prepare_outcome *like)
{
	EACH(earlier, run->outcomes)
		if (earlier->task == like->task && streq(earlier->device, like->device))
			return !earlier->done;
	return false;
}

/* After a failure in the initramfs the driver has loaded, which would hide that failure's cause. */
static void note_refusals(struct machine *m, struct p2p_preparation *run,
			  struct p2p_prepare_outcomes refusals)
{
	EACH(refusal, refusals)
		if (!has_failed(run, refusal))
			note(m, run, *refusal);
}

static const char *describe_growth(struct machine *m, const struct p2p_resize_endpoint *card)
{
	if (card->old_bytes == card->new_bytes)
		return p2p_format(&m->arena, "gave BAR %u the address that it lacked", card->index);
	return p2p_format(&m->arena, "grew BAR %u from %s to %s", card->index,
			  p2p_size_label(card->old_bytes).text,
			  p2p_size_label(card->new_bytes).text);
}

/* `failure` is NULL if the cards have grown. */
static void note_resize(struct machine *m, struct p2p_preparation *run,
			const struct p2p_resize *job, const char *failure)
{
	EACH(endpoint, job->endpoints) {
		const struct p2p_device *dev = m->facts ? bars_find_endpoint(m, endpoint) : NULL;

		if (endpoint->changes)
			note(m, run,
			     (struct p2p_prepare_outcome){
				     .task = P2P_PREPARE_BARS,
				     .device = dev ? dev->label : endpoint->label,
				     .done = !failure,
				     .text = failure ?: describe_growth(m, endpoint),
			     });
	}
}

static bool is_lost_at_reboot(const struct p2p_root *root, const char *path)
{
	AUTO(closep) int fd = p2p_root_open(root, path, O_PATH);
	struct statfs fs;

	/* A fake machine is never rebooted. */
	if (root->path[0] || fstatfs(fd, &fs) < 0)
		return false;
	return fs.f_type == TMPFS_MAGIC || fs.f_type == RAMFS_MAGIC ||
	       fs.f_type == OVERLAYFS_SUPER_MAGIC;
}

static int record_boot(struct machine *m, struct p2p_error *err)
{
	const struct p2p_root *root = &m->engine->root;
	struct p2p_error cause;

	int r = p2p_prepared_boot_save(root, m->engine->identity.boot_id ?: "unknown", &cause);
	if (r == 0 && is_lost_at_reboot(root, P2P_PREPARED_BOOT_PATH))
		r = p2p_fail(&cause, -EROFS, "/etc is in memory, or an overlay");
	if (r < 0)
		return p2p_fail(err, r, "the next boot could not tell if this one fails (%s)",
				cause.text);
	return 0;
}

static int grow_bars(struct machine *m, struct p2p_preparation *run, struct p2p_error *err)
{
	const struct p2p_resize_plan plan = p2p_resize_plan_make(&m->now);

	note_refusals(m, run, plan.refusals);
	EACH(job, plan) {
		struct p2p_error failure;

		int r = record_boot(m, &failure);
		if (r == 0)
			r = bars_grow(m, job, &failure);
		note_resize(m, run, job, r < 0 ? failure.text : NULL);
		r = p2p_preparation_save(&m->engine->root, run, err);
		if (r < 0)
			return r;
		/* Further work would replace the record from which this can still be taken back. */
		if (work_is_left(&m->engine->root))
			return p2p_fail(err, -EIO, "the cards below %s are left half done",
					job->root_port);
	}
	return 0;
}

static int set_passthrough(struct machine *m, struct p2p_preparation *run,
			   const struct p2p_passthrough_plan *plan, struct p2p_error *err)
{
	note_refusals(m, run, plan->refusals);
	EACH(job, *plan) {
		struct p2p_error failure;
		bool done = domain_set_passthrough(m, job, &failure) == 0;

		note(m, run,
		     (struct p2p_prepare_outcome){
			     .task = P2P_PREPARE_PASSTHROUGH,
			     .device = job->peer,
			     .done = done,
			     .text = done ? "set its IOMMU group to passthrough" : failure.text,
		     });

		int r = p2p_preparation_save(&m->engine->root, run, err);
		if (r < 0)
			return r;
	}
	return 0;
}

/* BARs come first, since a group's type goes with the group when a card is enumerated again. */
int tasks_at_boot(struct machine *m, struct p2p_preparation *run, struct p2p_error *err)
{
	struct p2p_error ignored;

	int r = grow_bars(m, run, err);
	if (r < 0)
		return r;

	/* Passthrough moves nothing, so it may do without the record. */
	const struct p2p_passthrough_plan plan = p2p_passthrough_plan_make(&m->now);
	if (plan.count)
		record_boot(m, &ignored);
	return set_passthrough(m, run, &plan, err);
}

static bool driver_waits(struct machine *m, const char *peer, struct p2p_strings held)
{
	const struct p2p_device *dev = p2p_snapshot_find_label(m->now.snap, peer);

	if (!dev)
		return false;

	const struct p2p_strings own = p2p_modules_of(&m->arena, dev->fn);
	return own.count && !p2p_strings_without(&m->arena, own, held).count;
}

int tasks_in_initramfs(struct machine *m, struct p2p_preparation *run, struct p2p_error *err)
{
	const struct p2p_resize_plan resizes = p2p_resize_plan_make(&m->now);
	const struct p2p_passthrough_plan all = p2p_passthrough_plan_make(&m->now);
	struct p2p_passthrough_plan now = {};
	struct p2p_strings held = {};

	EACH(job, resizes)
		p2p_resize_add_modules(&m->arena, job, &held);
	/* The unit decides for the rest, once their BARs have their new addresses. */
	EACH(job, all)
		if (!driver_waits(m, job->peer, held))
			P2P_APPEND(&m->arena, now, *job);

	int r = held.count ? hold_begin(&m->engine->root, HOLD_IN_INITRAMFS, held, err) : 0;
	return r < 0 ? r : set_passthrough(m, run, &now, err);
}

int tasks_recover(struct machine *m, struct p2p_preparation *run, struct p2p_error *err)
{
	const struct p2p_root *root = &m->engine->root;
	struct p2p_error failure;
	struct work work;

	int r = work_load(root, &m->arena, &work, err);
	if (r < 0)
		return r;
	if (work.sibling_of) {
		r = machine_rescan(m, work.sibling_of, err);
		return r < 0 ? r : work_save(root, NULL, err);
	}
	if (!work.resize)
		return 0;
	r = bars_roll_back(m, &work, &failure);
	note_resize(m, run, work.resize,
		    r < 0 ? failure.text
			  : "it was cut short, and has set the cards back to their old sizes");
	return p2p_preparation_save(root, run, err);
}
