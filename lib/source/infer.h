/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "model/hardware.h"

/*
 * Every source calls this last, on sorted facts. It works out from the registers and IDs which
 * functions are virtual, which bridge each function is below, and where a bridge is missing.
 */
void p2p_facts_infer(struct p2p_facts *facts, const struct p2p_hardware *hw);
