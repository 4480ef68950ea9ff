/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "store/fix-record.h"
#include "store/record.h"

#define PATH P2P_LIB "/" P2P_FIX_RECORD

#define CHANGE(member, ...) P2P_FIELD(#member, struct p2p_file_change, member, __VA_ARGS__)
static const struct p2p_field file_fields[] = {
	CHANGE(path),
	CHANGE(mode),
	CHANGE(made_folder),
	P2P_FIELD("is_way_back", struct p2p_file_change, makes_fallback),
	CHANGE(before, .verbatim = true),
	CHANGE(after, .verbatim = true),
	CHANGE(stand_in, .verbatim = true),
	{},
};

#define PARAMETER(member) P2P_FIELD(#member, struct p2p_fixed_parameter, member)
static const struct p2p_field parameter_fields[] = {
	P2P_FIELD("word", struct p2p_fixed_parameter, text),
	PARAMETER(removed),
	PARAMETER(codes),
	PARAMETER(boot_id),
	PARAMETER(date),
	{},
};

static const struct p2p_field fields[] = {
	P2P_WORD_FIELD("loader", struct p2p_fix_record, loader, p2p_loader_names),
	P2P_FIELD("enabled_service", struct p2p_fix_record, enabled_service),
	P2P_FIELD("enabled_prepare", struct p2p_fix_record, enabled_prepare),
	P2P_FIELD("unfinished", struct p2p_fix_record, unfinished),
	P2P_LIST_FIELD("files", struct p2p_fix_record, files, file_fields),
	P2P_LIST_FIELD("hooks", struct p2p_fix_record, hooks, file_fields),
	P2P_LIST_FIELD("words", struct p2p_fix_record, parameters, parameter_fields),
	{},
};
static const struct p2p_record_format format = { "p2pd-fix", 1, fields };

static bool make_sense(struct p2p_file_changes files)
{
	EACH(file, files)
		if (!file->path || file->path[0] != '/' || !file->after)
			return false;
	return true;
}

int p2p_fix_record_load(const struct p2p_root *root, struct p2p_arena *arena,
			struct p2p_fix_record *ret, struct p2p_error *err)
{
	struct p2p_fix_record record = {};
	size_t named = 0;

	int r = p2p_record_load(&format, root, PATH, &record, arena, err);
	if (r < 0 && r != -ENOENT)
		return r;
	if (!make_sense(record.files) || !make_sense(record.hooks))
		return p2p_fail(err, -EINVAL, "%s" PATH ": a file's entry makes no sense",
				root->path);
	EACH(parameter, record.parameters)
		if (parameter->text)
			record.parameters.items[named++] = *parameter;
	record.parameters.count = named;
	*ret = record;
	return 0;
}

int p2p_fix_record_save(const struct p2p_root *root, const struct p2p_fix_record *record,
			struct p2p_error *err)
{
	return p2p_record_save(&format, root, PATH, p2p_fix_record_is_empty(record) ? NULL : record,
			       err);
}
