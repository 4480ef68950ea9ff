/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* NVML's last answer. p2pctl stores it for the daemon, which loads no GPU library. */

#include "base/fields.h"
#include "base/root.h"
#include "model/facts.h"

struct p2p_nvml_gpu {
	const char *address;
	uint64_t binding; /* as in its facts; it changes when the driver is loaded again */
	uint64_t vram;    /* 0 if NVML did not say */
	bool drives_display;
	struct p2p_nvml_answers answers;
};

struct p2p_nvml_record {
	/* The answer holds only while these, and each GPU's binding, stay as they were. */
	const char *boot_id, *driver_version;
	enum p2p_tristate fabric_manager;

	LIST(struct p2p_nvml_gpu) gpus;
};

/* A capture stores answers in the same form. */
extern const struct p2p_field p2p_nvml_answer_fields[];

/* A record that is missing or damaged has no GPUs. */
struct p2p_nvml_record p2p_nvml_record_load(const struct p2p_root *root, struct p2p_arena *arena);

/* Returns 1 if the stored record changed, and 0 if it was the same already. */
int p2p_nvml_record_save(const struct p2p_root *root, const struct p2p_nvml_record *record,
			 struct p2p_error *err);
