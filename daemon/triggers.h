/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The triggers, a file each. */

#include "scheduler.h"

extern const struct trigger_type trigger_uevent;
extern const struct trigger_type trigger_fake_uevent;
extern const struct trigger_type trigger_sysfs_write;
extern const struct trigger_type trigger_proc_write;
extern const struct trigger_type trigger_reset;
extern const struct trigger_type trigger_resume;
