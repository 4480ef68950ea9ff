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
	FIELD(ways),
	FIELD(bad_ways),
	FIELD(environment),
	FIELD(is_running),
	FIELD(mb_per_s),
	FIELD(bytes),
	FIELD(detail),
	FIELD(route),
	FIELD(versions),
	FIELD(conditions),
	FIELD(passed_on_other_route),
	FIELD(of_earlier_boot),
	{},
};
static const struct p2p_record_format format = { "p2pd-test", 1, p2p_transfer_fields };

/* One end of a name such as 0000:03:00.0-host.json, or NULL. */
static const char *end_in_name(struct p2p_arena *arena, const char *text)
{
	p2p_address address;

	if (p2p_address_scan(text, &address))
		return p2p_format(arena, "%s", p2p_address_label(address).text);
	return startswith(text, P2P_HOST) ? P2P_HOST : NULL;
}

/* What stands for a fault whose file cannot be read. */
static struct p2p_transfer unread_fault(struct p2p_arena *arena, const char *path)
{
	const char *name = basename(path), *dash = strchr(name, '-');

	return (struct p2p_transfer){
		.from = end_in_name(arena, name),
		.to = dash ? end_in_name(arena, dash + 1) : NULL,
		.result = P2P_RESULT_ERROR,
		.missed_kernels = true,
		.bytes = P2P_TEST_SIZE,
		.detail = "its record in " LASTING " is damaged, or from a later release",
		.path = path,
	};
}

static void read_result(const struct p2p_root *root, const char *path, struct p2p_facts *facts)
{
	struct p2p_transfer transfer = { .path = path };
	bool is_lasting = startswith(path, LASTING);
	struct p2p_error err;

	int r = p2p_record_load(&format, root, path, &transfer, &facts->arena, &err);
	if (r == -ENOENT)
		return;
	if (r < 0 || !p2p_transfer_is_whole(&transfer)) {
		transfer = unread_fault(&facts->arena, path);
		if (!is_lasting || !p2p_transfer_is_whole(&transfer))
			return;
	}
	transfer.of_earlier_boot = !streq(transfer.boot_id, facts->host.boot_id);
	if (transfer.of_earlier_boot && !is_lasting)
		return;
	if (transfer.is_running && !transfer.of_earlier_boot)
		return;
	P2P_APPEND(&facts->arena, facts->transfers, transfer);
}

static void read_folder(const struct p2p_root *root, const char *folder, struct p2p_facts *facts)
{
	struct p2p_strings names = {};

	p2p_root_list(root, folder, &facts->arena, &names);
	EACH(name, names)
		read_result(root, p2p_format(&facts->arena, "%s/%s", folder, *name), facts);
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
	/* One that a killed run has left is replaced by the next run in that boot. */
	if (transfer->is_running)
		return p2p_format(arena, "%s.%s.json", stem, transfer->boot_id ?: "running");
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
	if (r < 0 && is_new_fault && !transfer->is_running &&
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
