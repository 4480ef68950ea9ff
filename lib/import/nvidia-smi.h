/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "model/facts.h"

/* The output of 'nvidia-smi -q' and 'nvidia-smi nvlink', while it is being read. */
struct p2p_nvidia_smi {
	struct p2p_arena *arena;
	LIST(struct p2p_smi_details) details;
	struct p2p_label section; /* of -q: the last line that had no value */
	bool in_details, in_links;
	size_t number; /* of the GPU whose links are being listed */
};

bool p2p_nvidia_smi_detect(const char *text);
void p2p_nvidia_smi_line(struct p2p_nvidia_smi *smi, struct p2p_facts *facts, const char *line);

/* For text without lspci output: adds the GPUs that -q gives an address. */
void p2p_nvidia_smi_add_gpus(const struct p2p_nvidia_smi *smi, struct p2p_facts *facts);

/* Fills in what lspci left out. The facts must be sorted. */
void p2p_nvidia_smi_assign(const struct p2p_nvidia_smi *smi, struct p2p_facts *facts);
