/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <inttypes.h>

#include "base/number.h"
#include "model/preparation.h"

const char *const p2p_prepare_task_names[] = { "passthrough", "bars", NULL };
const char *const p2p_prepare_state_names[] = {
	"not-seen",
	"disabled",
	"pending",
	"finished",
	"cut-short",
	"skipped-by-parameter",
	"skipped-in-audit",
	"skipped-after-failed-boot",
	NULL,
};

static const char *describe_work(struct p2p_arena *arena, const struct p2p_preparation *run)
{
	size_t done[P2P_PREPARE_TASKS] = {};
	struct p2p_strings parts = {};

	EACH(outcome, run->outcomes)
		done[outcome->task] += outcome->done;

	size_t bars = done[P2P_PREPARE_BARS], devices = done[P2P_PREPARE_PASSTHROUGH];
	if (bars)
		P2P_APPEND(arena, parts, p2p_format(arena, "grew %zu BAR%s", bars, plural(bars)));
	if (devices)
		P2P_APPEND(arena, parts,
			   p2p_format(arena, "set passthrough for %zu device%s", devices,
				      plural(devices)));
	if (run->ports_opened)
		P2P_APPEND(arena, parts,
			   p2p_format(arena, "opened %" PRIu32 " port%s from the initramfs",
				      run->ports_opened, plural(run->ports_opened)));
	if (parts.count)
		return p2p_join_as_list(arena, parts);
	return run->outcomes.count ? "changed nothing" : "had nothing to do";
}

const char *p2p_preparation_describe(struct p2p_arena *arena, const struct p2p_preparation *run)
{
	switch (run->state) {
	case P2P_PREPARE_FINISHED:
		return p2p_format(arena, "At boot, p2pd-prepare %s; it took %" PRIu64 " ms",
				  describe_work(arena, run), run->usec / MSEC);
	case P2P_PREPARE_PENDING:
		return "A reboot is pending: p2pd-prepare runs only early in a boot";
	case P2P_PREPARE_CUT_SHORT:
		return "p2pd-prepare was cut short: it was killed, or ran out of time";
	case P2P_PREPARE_SKIPPED_BY_PARAMETER:
		return "p2pd-prepare was skipped: this boot has p2pd.prepare=0";
	case P2P_PREPARE_SKIPPED_IN_AUDIT:
		return "p2pd-prepare was skipped: Mode=audit is set";
	case P2P_PREPARE_SKIPPED_AFTER_FAILED_BOOT:
		return p2p_format(
			arena,
			"p2pd-prepare was skipped%s: the last boot in which it ran never finished",
			run->usec ? " after the initramfs" : "");
	default:
		return "The policy asks for p2pd-prepare, but its unit is not enabled";
	}
}

const char *p2p_prepare_outcome_describe(struct p2p_arena *arena,
					 const struct p2p_prepare_outcome *outcome)
{
	if (outcome->done)
		return p2p_format(arena, "p2pd-prepare %s", outcome->text);
	return p2p_format(arena, "p2pd-prepare cannot %s: %s",
			  outcome->task == P2P_PREPARE_BARS ? "grow the BAR" : "set passthrough",
			  outcome->text);
}
