/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/arena.h"

/* How the kernel reads each parameter. Names are spelt with _ for -. */

/* Whether the value is a comma-separated list that adds to earlier ones. If not, the last wins. */
bool p2p_parameter_is_list(const char *name);

/* Whether `item` is an option that this list takes. For the ACS options, see acs-option.h. */
bool p2p_parameter_takes(const char *name, const char *item);

/* Whether every occurrence counts, as for console=. */
bool p2p_parameter_is_repeatable(const char *name);

/* These take NAME=VALUE. A loader adds the parameters that name the image and the initrd. */
bool p2p_parameter_is_from_loader(const char *parameter);
bool p2p_parameter_is_for_one_boot(const char *parameter, struct p2p_strings line);
