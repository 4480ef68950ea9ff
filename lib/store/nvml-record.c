/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "store/nvml-record.h"
#include "store/record.h"

#define PATH P2P_RUN "/nvml.json"

const struct p2p_field p2p_nvml_answer_fields[] = {
	P2P_FIELD("peer", struct p2p_nvml_answer, peer),
	P2P_WORD_FIELD("status", struct p2p_nvml_answer, status, p2p_nvml_status_names),
	{},
};

static const struct p2p_field gpu_fields[] = {
	P2P_FIELD("address", struct p2p_nvml_gpu, address),
	P2P_FIELD("binding", struct p2p_nvml_gpu, binding),
	P2P_FIELD("vram", struct p2p_nvml_gpu, vram),
	P2P_FIELD("drives_display", struct p2p_nvml_gpu, drives_display),
	P2P_LIST_FIELD("answers", struct p2p_nvml_gpu, answers, p2p_nvml_answer_fields),
	{},
};

static const struct p2p_field fields[] = {
	P2P_FIELD("boot_id", struct p2p_nvml_record, boot_id),
	P2P_FIELD("driver_version", struct p2p_nvml_record, driver_version),
	P2P_WORD_FIELD("fabric_manager", struct p2p_nvml_record, fabric_manager,
		       p2p_tristate_names),
	P2P_LIST_FIELD("gpus", struct p2p_nvml_record, gpus, gpu_fields),
	{},
};
static const struct p2p_record_format format = { "p2pd-nvml", 1, fields };

struct p2p_nvml_record p2p_nvml_record_load(const struct p2p_root *root, struct p2p_arena *arena)
{
	struct p2p_nvml_record record = {};
	struct p2p_error err;

	if (p2p_record_load(&format, root, PATH, &record, arena, &err) < 0)
		return (struct p2p_nvml_record){};
	return record;
}

int p2p_nvml_record_save(const struct p2p_root *root, const struct p2p_nvml_record *record,
			 struct p2p_error *err)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	const struct p2p_nvml_record stored = p2p_nvml_record_load(root, &scratch);

	for (const struct p2p_field *field = fields; field->key; field++)
		if (!p2p_field_equal(field, record, &stored))
			return p2p_record_save(&format, root, PATH, record, err) ?: 1;
	return 0;
}
