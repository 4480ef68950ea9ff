/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "model/hardware.h"

/* For lspci output without numbers: turns each function's "Maker Model" into IDs and "Model". */
void p2p_identify_by_name(const struct p2p_hardware *hw, struct p2p_facts *facts);
