/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "import/format.h"

/* The output of 'nvidia-smi', 'nvidia-smi -q' and 'nvidia-smi nvlink'. */
extern const struct p2p_format p2p_format_nvidia_smi;
