/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "trial/keep.h"
#include "store/transfers.h"

/* Only a test that is at least as searching, and in which data arrives, outweighs a failure. */
static bool outweighs(const struct p2p_transfer *new, const struct p2p_transfer *old)
{
	if (old->result < P2P_RESULT_ERROR || new->result >= old->result)
		return true;
	return new->result <= P2P_RESULT_SLOW &&new->bytes >= MIN(old->bytes, P2P_TEST_SIZE) &&
	       (new->method == P2P_METHOD_ALL || new->method == old->method);
}

static bool hides_failure(const struct p2p_facts *facts, const struct p2p_transfer *new)
{
	EACH(old, facts->transfers)
		if (streq(old->from, new->from) && streq(old->to, new->to) &&
		    streq(old->conditions, new->conditions))
			return !outweighs(new, old);
	return false;
}

int p2p_trial_keep(const struct p2p_test_run *run, const struct p2p_inspection *in,
		   struct p2p_trial *trial, struct p2p_error *err)
{
	const struct p2p_device *from =
		p2p_snapshot_find_label(in->snap, p2p_end_address(trial->from));
	const struct p2p_device *to = p2p_snapshot_find_label(in->snap, p2p_end_address(trial->to));
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	struct p2p_transfer transfer = {
		.from = p2p_end_address(trial->from),
		.to = p2p_end_address(trial->to),
		.result = trial->result,
		.method = trial->method,
		.mb_per_s = trial->mb_per_s,
		.bytes = run->size,
		.boot_id = in->host->boot_id,
		.detail = p2p_trial_describe(&scratch, trial),
		.conditions = p2p_transfer_conditions(&scratch, in->hardware, in->snap, from ?: to,
						      from ? to : NULL),
	};

	/* A runtime that is slow to start says nothing about the path. */
	if (transfer.result == P2P_RESULT_HANG && !trial->moved_data)
		transfer.result = P2P_RESULT_ERROR;
	if (!hides_failure(in->snap->facts, &transfer))
		return p2p_transfer_save(run->root, &transfer, err);
	if (transfer.result == P2P_RESULT_OK)
		trial->detail =
			"an earlier failure still stands; to clear it, test without --size and --method";
	return 0;
}
