/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "store/transfers.h"
#include "store/record.h"

#define FIELD(member) P2P_FIELD(#member, struct p2p_transfer, member)
static const struct p2p_field fields[] = {
	FIELD(boot_id),
	FIELD(from),
	FIELD(to),
	P2P_WORD_FIELD("result", struct p2p_transfer, result, p2p_result_names),
	P2P_WORD_FIELD("method", struct p2p_transfer, method, p2p_method_names),
	FIELD(mb_per_s),
	FIELD(bytes),
	FIELD(detail),
	FIELD(conditions),
	{},
};
static const struct p2p_record_format format = { "p2pd-test", 1, fields };

static const char *path_of(struct p2p_arena *arena, const struct p2p_transfer *transfer)
{
	return p2p_format(arena, P2P_TRANSFERS_PATH "/%s-%s.json", transfer->from, transfer->to);
}

void p2p_transfers_read(const struct p2p_root *root, struct p2p_facts *facts)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	struct p2p_strings names = {};

	p2p_root_list(root, P2P_TRANSFERS_PATH, &scratch, &names);
	EACH(name, names) {
		const char *path = p2p_format(&scratch, P2P_TRANSFERS_PATH "/%s", *name);
		struct p2p_transfer transfer = {};
		struct p2p_error err;

		if (p2p_record_load(&format, root, path, &transfer, &facts->arena, &err) == 0 &&
		    transfer.from && transfer.to && transfer.result &&
		    streq(path, path_of(&scratch, &transfer)) &&
		    streq(transfer.boot_id, facts->host.boot_id))
			P2P_APPEND(&facts->arena, facts->transfers, transfer);
	}
}

int p2p_transfer_save(const struct p2p_root *root, const struct p2p_transfer *transfer,
		      struct p2p_error *err)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};

	return p2p_record_save(&format, root, path_of(&scratch, transfer), transfer, err);
}

void p2p_transfer_forget(const struct p2p_root *root, const struct p2p_transfer *transfer)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};

	p2p_file_replace(root, path_of(&scratch, transfer), NULL, 0);
}
