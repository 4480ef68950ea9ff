/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "import/format.h"

/* The matrices of 'nvidia-smi topo', 'rocm-smi --showtopo' and 'amd-smi topology'. */
extern const struct p2p_format p2p_format_smi_matrix;
