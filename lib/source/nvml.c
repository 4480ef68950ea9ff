/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "source/nvml.h"
#include "source/attributes.h"

struct p2p_nvml_record p2p_nvml_question(struct p2p_facts *facts)
{
	struct p2p_nvml_record record = { facts->host.boot_id, facts->host.nvidia_version,
					  facts->host.fabric_manager };

	EACH(item, facts->functions) {
		const struct p2p_function *fn = *item;

		if (streq(fn->driver, "nvidia") && !fn->virtual_function)
			P2P_APPEND(&facts->arena, record.gpus,
				   (struct p2p_nvml_gpu){ fn->label, fn->binding });
	}
	if (record.gpus.count < 2)
		record.gpus.count = 0;
	return record;
}

static struct p2p_function *function_of(struct p2p_facts *facts, const struct p2p_nvml_gpu *gpu)
{
	p2p_address address;

	return gpu->address && p2p_address_parse(gpu->address, &address)
		       ? p2p_facts_edit(facts, address)
		       : NULL;
}

static bool is_void(const struct p2p_nvml_record *record, struct p2p_facts *facts)
{
	const struct p2p_host *host = &facts->host;

	if (!streq(record->boot_id ?: "", host->boot_id ?: "") ||
	    !streq(record->driver_version ?: "", host->nvidia_version ?: ""))
		return true;
	/* The daemon's sandbox may hide the fabric manager. */
	return record->fabric_manager && host->fabric_manager &&
	       record->fabric_manager != host->fabric_manager;
}

/* A GPU may have been given to a guest, or bound again, while the others kept their driver. */
static void assign_gpu(const struct p2p_root *root, const struct p2p_nvml_gpu *gpu,
		       struct p2p_facts *facts)
{
	struct p2p_function *fn = function_of(facts, gpu);

	if (!fn || !streq(fn->driver, "nvidia") || fn->binding != gpu->binding)
		return;
	fn->nvml = gpu->answers;
	fn->vram = gpu->vram;
	fn->drives_display = gpu->drives_display || p2p_sysfs_has_monitor(root, fn);
}

void p2p_nvml_assign(const struct p2p_root *root, const struct p2p_nvml_record *record,
		     struct p2p_facts *facts)
{
	if (is_void(record, facts))
		return;
	EACH(gpu, record->gpus)
		assign_gpu(root, gpu, facts);
}

void p2p_nvml_doubt_links(struct p2p_facts *facts)
{
	EACH(fn, facts->functions)
		EACH(answer, (*fn)->nvml)
			if (answer->status == P2P_NVML_NVLINK)
				answer->status = P2P_NVML_UNKNOWN;
}

void p2p_nvml_read_stored(const struct p2p_root *root, struct p2p_facts *facts)
{
	if (!p2p_nvml_question(facts).gpus.count)
		return;

	const struct p2p_nvml_record record = p2p_nvml_record_load(root, &facts->arena);
	p2p_nvml_assign(root, &record, facts);
}
