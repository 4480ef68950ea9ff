/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "store/preparation.h"
#include "store/record.h"

#define PATH P2P_RUN "/prepare.json"

#define OUTCOME(member) P2P_FIELD(#member, struct p2p_prepare_outcome, member)
static const struct p2p_field outcome_fields[] = {
	P2P_WORD_FIELD("task", struct p2p_prepare_outcome, task, p2p_prepare_task_names),
	OUTCOME(device),
	OUTCOME(done),
	OUTCOME(text),
	OUTCOME(advice),
	{},
};

static const struct p2p_field fields[] = {
	P2P_WORD_FIELD("state", struct p2p_preparation, state, p2p_prepare_state_names),
	P2P_LIST_FIELD("outcomes", struct p2p_preparation, outcomes, outcome_fields),
	P2P_FIELD("ports_opened", struct p2p_preparation, ports_opened),
	P2P_FIELD("usec", struct p2p_preparation, usec),
	{},
};
static const struct p2p_record_format format = { "p2pd-prepare", 1, fields };

struct prepared_boot {
	const char *boot_id;
};

static const struct p2p_field boot_fields[] = {
	P2P_FIELD("boot_id", struct prepared_boot, boot_id),
	{},
};
static const struct p2p_record_format boot_format = { "p2pd-prepared-boot", 1, boot_fields };

bool p2p_unit_is_enabled(const struct p2p_root *root, const char *unit)
{
	AUTO(closep)
	int folder = p2p_root_open(root, "/etc/systemd/system/sysinit.target.wants",
				   O_PATH | O_DIRECTORY);

	return p2p_has_at(folder, unit);
}

static bool is_whole(const struct p2p_preparation *run)
{
	EACH(outcome, run->outcomes)
		if (!outcome->device || !outcome->text)
			return false;
	return true;
}

struct p2p_preparation p2p_preparation_load(const struct p2p_root *root, struct p2p_arena *arena)
{
	struct p2p_preparation run = {};
	struct p2p_error err;

	if (p2p_record_load(&format, root, PATH, &run, arena, &err) == 0 && is_whole(&run))
		return run;
	if (p2p_unit_is_enabled(root, P2P_PREPARE_UNIT))
		return (struct p2p_preparation){ P2P_PREPARE_PENDING };
	return (struct p2p_preparation){ P2P_PREPARE_DISABLED };
}

int p2p_preparation_save(const struct p2p_root *root, const struct p2p_preparation *run,
			 struct p2p_error *err)
{
	return p2p_record_save(&format, root, PATH, run, err);
}

const char *p2p_prepared_boot_load(const struct p2p_root *root, struct p2p_arena *arena)
{
	struct prepared_boot boot = { "" };
	struct p2p_error err;

	if (p2p_record_load(&boot_format, root, P2P_PREPARED_BOOT_PATH, &boot, arena, &err) ==
	    -ENOENT)
		return NULL;
	return boot.boot_id ?: "";
}

int p2p_prepared_boot_save(const struct p2p_root *root, const char *boot_id, struct p2p_error *err)
{
	const struct prepared_boot boot = { boot_id };

	return p2p_record_save(&boot_format, root, P2P_PREPARED_BOOT_PATH, boot_id ? &boot : NULL,
			       err);
}
