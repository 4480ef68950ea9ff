/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The variables that make a runtime show just certain GPUs. */

#include "job/launch.h"

/* For the report's GPUs of one maker, by number. None if a number is not known. */
struct p2p_strings p2p_devices_by_number(struct p2p_arena *arena, struct p2p_gpus gpus);

/* Sets `launch->devices` and `launch->numbers`. */
void p2p_launch_name_devices(struct p2p_launch *launch);
