/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "model/facts.h"

/* How far the matrix of 'nvidia-smi topo -m' or 'rocm-smi --showtopo' has been read. */
struct p2p_smi_matrix {
	size_t columns;  /* of GPUs, in the last header; 0 outside a matrix */
	bool link_types; /* it is rocm-smi's table of them */
};

bool p2p_nvidia_matrix_detect(const char *text);
bool p2p_rocm_matrix_detect(const char *text);
void p2p_smi_matrix_line(struct p2p_smi_matrix *matrix, struct p2p_facts *facts, const char *line);
