/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "fix/loader.h"

extern const struct p2p_loader_type p2p_loader_systemd_boot;
