/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <inttypes.h>

#include "store/transfers.h"

#define THIS_BOOT P2P_RUN "/tests"
#define LASTING P2P_LIB "/tests"

#define FIELD(member) P2P_FIELD(#member, struct p2p_transfer, member)
const struct p2p_field p2p_transfer_fields[] = {
	FIELD(boot_id),
	FIELD(from),
	FIELD(to),
	FIELD(from_place),
	FIELD(to_place),
	P2P_WORD_FIELD("result", struct p2p_transfer, result, p2p_result_names),
	P2P_WORD_FIELD("method", struct p2p_transfer, method, p2p_method_names),
	FIELD(missed_kernels),
	FIELD(mb_per_s),
	FIELD(bytes),
	FIELD(detail),
	FIELD(route),
	FIELD(conditions),
	FIELD(passed_on_other_route),
	FIELD(of_earlier_boot),
	{},
};
static const struct p2p_record_format format = { "p2pd-test", 1, p2p_transfer_fields };

static void read_folder(const struct p2p_root *root, const char *folder, struct p2p_facts *facts)
{
	struct p2p_arena *arena = &facts->arena;
	struct p2p_strings names = {};

	p2p_root_list(root, folder, arena, &names);
	EACH(name, names) {
		struct p2p_transfer transfer = { .path = p2p_format(arena, "%s/%s", folder,
								    *name) };
		struct p2p_error err;

		if (p2p_record_load(&format, root, transfer.path, &transfer, arena, &err) < 0 ||
		    !p2p_transfer_is_whole(&transfer))
			continue;
		transfer.of_earlier_boot = !streq(transfer.boot_id, facts->host.boot_id);
		if (!transfer.of_earlier_boot || streq(folder, LASTING))
			P2P_APPEND(arena, facts->transfers, transfer);
	}
}

void p2p_transfers_read(const struct p2p_root *root, struct p2p_facts *facts)
{
	facts->transfers.items = NULL;
	facts->transfers.count = 0;
	read_folder(root, THIS_BOOT, facts);
	read_folder(root, LASTING, facts);
}

/* A direction has one pass. It may have several bad results, and none may overwrite another. */
static const char *new_path(struct p2p_arena *arena, const char *folder,
			    const struct p2p_transfer *transfer)
{
	const char *stem = p2p_format(arena, "%s/%s-%s", folder, transfer->from, transfer->to);

	if (transfer->result == P2P_RESULT_OK)
		return p2p_format(arena, "%s.json", stem);
	return p2p_format(arena, "%s.%" PRIu64 ".json", stem, p2p_clock(CLOCK_REALTIME));
}

int p2p_transfer_save(const struct p2p_root *root, struct p2p_arena *arena,
		      struct p2p_transfer *transfer, struct p2p_error *err)
{
	bool is_new_fault = !transfer->path && p2p_transfer_is_fault(transfer);
	struct p2p_error second;

	if (!transfer->path)
		transfer->path = new_path(arena, is_new_fault ? LASTING : THIS_BOOT, transfer);
	if (arena->failed)
		return p2p_fail_memory(err);

	int r = p2p_record_save(&format, root, transfer->path, transfer, err);
	if (r < 0 && is_new_fault &&
	    p2p_record_save(&format, root, new_path(arena, THIS_BOOT, transfer), transfer,
			    &second) == 0)
		return p2p_fail(err, r, "%s; it is kept only until the next boot",
				p2p_format(arena, "%s", err->text));
	return r;
}

int p2p_transfer_forget(const struct p2p_root *root, const struct p2p_transfer *transfer,
			struct p2p_error *err)
{
	return p2p_record_save(&format, root, transfer->path, NULL, err);
}
