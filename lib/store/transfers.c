/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>
#include <sys/stat.h>

#include "base/fields.h"
#include "store/transfers.h"

#define FORMAT "p2pd-test"
#define VERSION 1
#define MAX_BYTES (64 * (size_t)1024)

#define FIELD(member) P2P_FIELD(#member, struct p2p_transfer, member)
static const struct p2p_field fields[] = {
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

static const char *name_of(struct p2p_arena *arena, const struct p2p_transfer *transfer)
{
	return p2p_format(arena, "%s-%s.json", transfer->from, transfer->to);
}

static const char *path_of(struct p2p_arena *arena, const struct p2p_transfer *transfer)
{
	return p2p_format(arena, P2P_TRANSFERS_PATH "/%s", name_of(arena, transfer));
}

static void read_one(int folder, const char *name, struct p2p_facts *facts)
{
	AUTO(closep) int fd = p2p_open_at(folder, name);
	AUTO(p2p_buffer_done) struct p2p_buffer text = {};
	AUTO(json_object_putp) json_object *document = NULL;
	struct p2p_transfer transfer = {};
	struct p2p_error err;

	if (fd < 0 || p2p_read_all(fd, MAX_BYTES, &text) < 0 ||
	    p2p_json_parse_format(text.data, FORMAT, VERSION, &document, &err) < 0 ||
	    p2p_fields_read(document, fields, &transfer, &facts->arena, &err) < 0)
		return;
	if (!transfer.from || !transfer.to || !transfer.result ||
	    !streq(name, name_of(&facts->arena, &transfer)) ||
	    !streq(p2p_get_string(document, "boot_id"), facts->host.boot_id ?: ""))
		return;
	P2P_APPEND(&facts->arena, facts->transfers, transfer);
}

void p2p_transfers_read(const struct p2p_root *root, struct p2p_facts *facts)
{
	AUTO(closep) int folder = p2p_root_open(root, P2P_TRANSFERS_PATH, O_PATH | O_DIRECTORY);
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	struct p2p_strings names = {};

	if (folder < 0)
		return;
	p2p_root_list(root, P2P_TRANSFERS_PATH, &scratch, &names);
	EACH(name, names)
		read_one(folder, *name, facts);
}

static json_object *to_json(const char *boot_id, const struct p2p_transfer *transfer)
{
	bool failed = false;
	struct p2p_json root = p2p_json_root(&failed);
	AUTO(json_object_putp) json_object *document = root.node;

	p2p_json_string(root, "format", FORMAT);
	p2p_json_number(root, "version", VERSION);
	p2p_json_string(root, "boot_id", boot_id);
	p2p_fields_write(root, fields, transfer);
	return failed ? NULL : STEAL(document);
}

int p2p_transfer_save(const struct p2p_root *root, const char *boot_id,
		      const struct p2p_transfer *transfer)
{
	AUTO(json_object_putp) json_object *document = to_json(boot_id, transfer);

	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	const char *text = document ? p2p_json_text(document, false) : NULL;

	if (!text)
		return -ENOMEM;
	return p2p_root_replace(root, path_of(&scratch, transfer), text, 0644);
}

void p2p_transfer_forget(const struct p2p_root *root, const struct p2p_transfer *transfer)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};

	p2p_root_replace(root, path_of(&scratch, transfer), NULL, 0);
}
