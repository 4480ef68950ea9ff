/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "job/launch.h"

/* Decides how far P2P may reach, given the settings that tests found, and sets `without_p2p`. */
void p2p_launch_set_level(struct p2p_launch *launch, struct p2p_strings tested);
